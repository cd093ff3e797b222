paddock_layer(USES protocol stats)
