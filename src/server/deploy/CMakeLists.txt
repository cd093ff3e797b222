paddock_module(USES artifacts base formats net protocol submission)
