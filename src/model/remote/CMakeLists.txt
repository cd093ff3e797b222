paddock_module(USES base net protocol)
