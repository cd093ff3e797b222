# Precompiled headers halve the time of a first build.
file(STRINGS cmake/product_headers.h common_headers REGEX "^#include")
list(TRANSFORM common_headers REPLACE "#include " "")

function(add_header_holder name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_BINARY_DIR}/${name}.cpp)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${name} PRIVATE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
  target_precompile_headers(${name} PRIVATE ${common_headers} ${ARGN})
endfunction()

add_header_holder(product_headers)
add_header_holder(cold_headers)
add_header_holder(test_headers <gmock/gmock.h> <gtest/gtest.h>)
target_link_libraries(test_headers PRIVATE GTest::gmock)
target_compile_options(test_headers PRIVATE -O0)

# These mostly wait for others, and compile a quarter faster with less optimization.
set(cold_modules access api app artifacts cli deploy evaluate hub lifecycle pipeline platform web)
target_compile_options(cold_headers PRIVATE -O1)

# paddock_unit_tests(FOLDER library...)
#
# Makes a program from the sources of tests/FOLDER, if it has any: store_test for server/store.
function(paddock_unit_tests folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  if(NOT tests)
    return()
  endif()
  add_executable(${name}_test EXCLUDE_FROM_ALL ${tests})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock_main rapidcheck)
  target_precompile_headers(${name}_test REUSE_FROM test_headers)
  add_dependencies(unit_tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
                       TSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/tsan_suppressions.txt)
endfunction()

# paddock_module(USES module... LINKS library... TEST_USES module...)
#
# Makes the library paddock_<folder> from the sources under the calling folder, and its unit tests.
# A subfolder belongs to it, unless that has a CMakeLists.txt and so is a module itself.
function(paddock_module)
  cmake_parse_arguments(MODULE "" "" "USES;LINKS;TEST_USES" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  list(TRANSFORM MODULE_USES PREPEND paddock_)
  list(TRANSFORM MODULE_TEST_USES PREPEND paddock_)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX "(^|/)main\\.cpp$")
  file(GLOB inner_modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  foreach(inner IN LISTS inner_modules)
    cmake_path(GET inner PARENT_PATH inner)
    list(FILTER sources EXCLUDE REGEX "^${inner}/")
  endforeach()

  add_library(paddock_${name} STATIC EXCLUDE_FROM_ALL ${sources})
  target_include_directories(paddock_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(paddock_${name} PUBLIC ${MODULE_USES} PRIVATE ${MODULE_LINKS})
  if(MODULE_LINKS MATCHES "hwy")
    # Highway includes a file again for each instruction set.
    set_target_properties(paddock_${name} PROPERTIES UNITY_BUILD OFF)
  endif()
  if(PADDOCK_SANITIZERS AND MODULE_LINKS MATCHES "hwy|Eigen")
    # GCC cannot compile some SIMD intrinsics without optimization.
    target_compile_options(paddock_${name} PRIVATE -O1)
  elseif(name IN_LIST cold_modules AND NOT PADDOCK_SANITIZERS)
    target_compile_options(paddock_${name} PRIVATE -O1)
    target_precompile_headers(paddock_${name} REUSE_FROM cold_headers)
  else()
    target_precompile_headers(paddock_${name} REUSE_FROM product_headers)
  endif()

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  paddock_unit_tests(${folder} paddock_${name} ${MODULE_TEST_USES} ${MODULE_LINKS})
endfunction()

# paddock_list_sources(FILE target...)
#
# Writes the sources of the targets and of all the modules that they use, one on each line.
function(paddock_list_sources file)
  set(targets ${ARGN})
  while(targets)
    list(POP_FRONT targets target)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      list(APPEND all ${source})
    endforeach()
    get_target_property(used ${target} LINK_LIBRARIES)
    list(FILTER used INCLUDE REGEX "^paddock_")
    list(APPEND targets ${used})
  endwhile()
  list(REMOVE_DUPLICATES all)
  list(JOIN all "\n" lines)
  file(WRITE ${CMAKE_BINARY_DIR}/${file} "${lines}\n")
endfunction()
