paddock_module(USES base weights TEST_USES cpu)
