cmake_minimum_required(VERSION 3.28)
project(paddock VERSION 0.2.0 LANGUAGES CXX)

set(PADDOCK_SANITIZERS "" CACHE STRING "A value for -fsanitize, such as address,undefined")
set(PADDOCK_LLAMA_PREFIX "" CACHE PATH "Where llama.cpp is installed, to build its back end too")

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/layers.cmake)

enable_testing()
add_custom_target(unit_tests)
add_custom_target(bench_tools)

file(GLOB layer_lists CONFIGURE_DEPENDS src/*/CMakeLists.txt bench/CMakeLists.txt)
foreach(layer_list IN LISTS layer_lists)
  cmake_path(GET layer_list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(tests/fuzz)
