paddock_module(USES base chat formats net protocol stats submission)
paddock_embed(data)
