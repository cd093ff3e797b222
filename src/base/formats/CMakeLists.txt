paddock_module(USES base LINKS yaml-cpp::yaml-cpp)
