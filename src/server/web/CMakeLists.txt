paddock_module(USES access base chat evaluate facts formats net protocol submission)
paddock_embed(files)
