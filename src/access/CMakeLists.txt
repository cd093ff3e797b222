paddock_layer(USES base store submission)
