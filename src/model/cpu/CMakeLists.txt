paddock_module(USES base engine kernels weights)
