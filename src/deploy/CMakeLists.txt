paddock_layer(USES artifacts base protocol submission)
