paddock_module(USES access artifacts base deploy evaluate gateway hub lifecycle net protocol store
               submission)
