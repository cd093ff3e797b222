paddock_module(USES base cpu engine protocol weights)

# The optional module that wraps libllama. paddock_module leaves out files named main.cpp.
if(NOT PADDOCK_LLAMA_PREFIX)
  return()
endif()

# Its CMake package would ask for the SDK of every back end that it was built with.
add_library(llama_module MODULE EXCLUDE_FROM_ALL module/main.cpp)
foreach(name IN ITEMS llama ggml ggml-base)
  find_library(${name}_library ${name} PATHS ${PADDOCK_LLAMA_PREFIX}/lib NO_DEFAULT_PATH REQUIRED)
  target_link_libraries(llama_module PRIVATE ${${name}_library})
endforeach()
target_link_libraries(llama_module PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(llama_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(llama_module SYSTEM PRIVATE ${PADDOCK_LLAMA_PREFIX}/include)
target_link_options(llama_module PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--no-undefined>)
set_target_properties(llama_module PROPERTIES PREFIX "" OUTPUT_NAME paddock-llama SUFFIX .so
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
add_dependencies(paddock_llama llama_module)
