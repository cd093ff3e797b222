paddock_layer(USES artifacts base deploy evaluate gateway lifecycle protocol store submission)
