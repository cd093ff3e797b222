paddock_layer(USES base chat engine kernels protocol text weights)
