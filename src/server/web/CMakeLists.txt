paddock_module(USES access base evaluate facts formats net protocol submission)
paddock_embed(files)
