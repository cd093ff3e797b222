paddock_layer(USES base chat)
