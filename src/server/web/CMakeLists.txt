paddock_module(USES access arena base chat evaluate facts formats net platform protocol store submission)
paddock_embed(files)
