paddock_layer(USES base kernels weights)
