include(bridge/cargo.cmake)

paddock_module(LINKS OpenSSL::Crypto spdlog::spdlog ICU::uc ${CMAKE_DL_LIBS})
target_link_libraries(paddock_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS
                            PADDOCK_VERSION="${PROJECT_VERSION}")
