paddock_module(USES base kernels weights LINKS Eigen3::Eigen hwy::hwy)
