find_program(CARGO cargo REQUIRED)
set(cargo_folder ${CMAKE_CURRENT_BINARY_DIR}/cargo)
if(DEFINED ENV{CARGO_TARGET_DIR})
  set(cargo_folder $ENV{CARGO_TARGET_DIR})
endif()

set(cargo_flags --quiet --release --manifest-path bridge/Cargo.toml --target-dir ${cargo_folder})

# Checkouts may share cargo's folder. The dependencies are reused from there, but each checkout
# builds the bridge from its own sources and links its own copy.
file(GLOB bridge_sources CONFIGURE_DEPENDS bridge/*.rs bridge/Cargo.toml)
set(bridge ${CMAKE_CURRENT_BINARY_DIR}/libpaddock_bridge.a)
add_custom_command(
  OUTPUT ${bridge}
  COMMAND ${CARGO} clean ${cargo_flags} --package paddock-bridge
  COMMAND ${CARGO} build ${cargo_flags}
  COMMAND ${CMAKE_COMMAND} -E copy ${cargo_folder}/release/libpaddock_bridge.a ${bridge}
  DEPENDS ${bridge_sources}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Building the Rust bridge with cargo")
add_custom_target(build_rust_bridge DEPENDS ${bridge})

# Ninja makes a link wait for the file. A dependency on the target would make compiles wait too.
add_library(rust_bridge STATIC IMPORTED GLOBAL)
set_target_properties(rust_bridge PROPERTIES IMPORTED_LOCATION ${bridge})
target_link_libraries(rust_bridge INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
