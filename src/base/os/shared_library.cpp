#include "base/os/shared_library.h"

#include <dlfcn.h>

#include "base/error.h"
#include "base/os/process.h"

namespace paddock {

Path program_folder() {
  const Path program = own_executable();
  return (is_symlink(program) ? program.parent_path() / read_symlink(program) : program)
      .parent_path();
}

void* load_symbol(const Path& library, const char* name) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const symbol = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (symbol != nullptr) return symbol;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): each thread has a message of its own
  fail(ErrorKind::Unavailable, "cannot load {}: {}", library.string(), dlerror());
}

}  // namespace paddock
