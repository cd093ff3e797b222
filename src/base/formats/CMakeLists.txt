paddock_module(USES base LINKS rust_bridge yaml-cpp::yaml-cpp)
