paddock_layer(USES artifacts base store submission)
