paddock_layer(USES artifacts base engine kernels protocol reply text weights)
