paddock_layer(USES artifacts client deploy lifecycle store submission)
