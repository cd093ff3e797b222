paddock_module(USES base LINKS hwy::hwy)
