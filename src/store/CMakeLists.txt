paddock_layer(USES base submission LINKS SQLite3::SQLite3)
