paddock_module(USES base LINKS CURL::libcurl OpenSSL::SSL prometheus-cpp::core)
if(LINUX)
  target_link_libraries(paddock_net PRIVATE anl)
endif()
