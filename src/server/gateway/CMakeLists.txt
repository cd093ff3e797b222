paddock_module(USES access artifacts base deploy lifecycle net protocol store submission)
