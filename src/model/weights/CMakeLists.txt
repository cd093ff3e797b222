paddock_module(USES base kernels LINKS Eigen3::Eigen)
