paddock_module(USES base net store submission)
