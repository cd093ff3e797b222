paddock_module(USES access arena base chat experiments feedback formats gateway lifecycle net pipeline
               platform protocol store submission)
