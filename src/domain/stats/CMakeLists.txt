paddock_module(USES base LINKS Eigen3::Eigen)
