paddock_module(USES base chat formats protocol scoring stats LINKS Eigen3::Eigen)
