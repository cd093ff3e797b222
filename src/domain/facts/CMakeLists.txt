paddock_module(USES base chat protocol submission)
