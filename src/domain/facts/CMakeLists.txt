paddock_module(USES base protocol submission)
