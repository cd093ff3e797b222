# paddock_embed(FOLDER), after paddock_module
#
# Puts the files under the module's FOLDER in the binary. The module declares what this defines:
#   namespace paddock::<module> { EmbeddedFolder embedded_FOLDER(); }
function(paddock_embed folder)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME module)
  set(root ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${folder}.cpp)
  set(writer ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_embedded.cmake)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${root}/*)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -Droot=${root} "-Dfiles=${files}" -Dsource=${source}
            -Dmodule=${module} -Dfolder=${folder} -P ${writer}
    DEPENDS ${files} ${writer}
    COMMENT "Embedding ${module}/${folder}"
    VERBATIM)
  target_sources(paddock_${module} PRIVATE ${source})
endfunction()
