paddock_module(USES access base chat protocol stats store)
