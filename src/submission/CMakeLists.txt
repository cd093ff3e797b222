paddock_layer(USES artifacts base chat hub protocol)
