paddock_layer(USES base kernels weights LINKS Eigen3::Eigen hwy::hwy)
