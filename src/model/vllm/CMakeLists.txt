paddock_module(USES artifacts base net protocol)
