paddock_layer(USES access artifacts base deploy gateway lifecycle pipeline protocol store submission)
