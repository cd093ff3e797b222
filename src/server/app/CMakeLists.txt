paddock_module(USES access api artifacts base formats hub net platform protocol store web)
