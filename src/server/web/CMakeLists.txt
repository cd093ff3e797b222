paddock_module(USES access base evaluate formats net protocol submission)
paddock_embed(files)
