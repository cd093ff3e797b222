paddock_module(USES access arena base experiments formats gateway lifecycle net pipeline platform
               protocol store submission)
