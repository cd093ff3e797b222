paddock_layer(USES base)
