set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Most of a file's compile time goes to templates that its neighbours instantiate as well.
option(CMAKE_UNITY_BUILD "Compile the files of a folder together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 30)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)

# Contracting a * b + c would make results depend on how a loop was unrolled, and so on the batch.
add_compile_options(-O2 -ffp-contract=off -Wall -Wextra -Werror -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

if(PADDOCK_SANITIZERS)
  add_compile_options(-O0 -g1 -fsanitize=${PADDOCK_SANITIZERS} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  add_link_options(-fsanitize=${PADDOCK_SANITIZERS})
endif()
if(PADDOCK_SANITIZERS MATCHES "fuzzer")
  # A fuzzer finds more the faster it runs. Warnings are the ordinary build's business.
  add_compile_options(-O1 -gdwarf-4 -w)
  add_compile_definitions(_GLIBCXX_ASSERTIONS HWY_COMPILE_ONLY_STATIC)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD AND LINUX)
  add_link_options(-fuse-ld=mold)
endif()
