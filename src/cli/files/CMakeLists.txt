paddock_module(USES base formats stats submission)
