paddock_layer(USES protocol)
