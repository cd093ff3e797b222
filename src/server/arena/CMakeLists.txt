paddock_module(USES access base chat feedback formats gateway lifecycle net protocol stats store
               submission TEST_USES experiments)
