paddock_layer(USES base kernels LINKS Eigen3::Eigen)
