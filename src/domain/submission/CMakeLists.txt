paddock_module(USES artifacts base chat hub net protocol stats)
