paddock_module(USES base chat lifecycle protocol stats store submission TEST_USES arena)
