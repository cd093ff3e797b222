paddock_module(USES artifacts base hub net store submission)
