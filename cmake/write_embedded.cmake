# Writes the source for paddock_embed. The bytes stand in it, so that every compiler can read them
# and ccache sees them change.
set(entries "")
foreach(file IN LISTS files)
  file(RELATIVE_PATH path ${root} ${file})
  file(SIZE ${file} size)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" [[\\x\1]] escaped "${hex}")
  string(APPEND entries "    {\"${path}\", {\"${escaped}\", ${size}}},\n")
endforeach()

file(WRITE ${source} "#include \"base/embedded.h\"

namespace paddock::${module} {

EmbeddedFolder embedded_${folder}() {
  static constexpr EmbeddedFile kFiles[] = {
${entries}  };
  return {kFiles};
}

}
")
