paddock_module(USES artifacts backend base cpu hub protocol quantize text weights)
paddock_embed(default_judge)
paddock_embed(builtin_ranker)
