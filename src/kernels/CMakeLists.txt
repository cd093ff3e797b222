paddock_layer(USES base LINKS hwy::hwy)
