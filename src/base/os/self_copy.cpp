#include "base/os/self_copy.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/os/process.h"

#ifdef __linux__
#include <link.h>
#endif

namespace paddock {
namespace {

// By the names that they were asked for, which are often links.
std::vector<Path> loaded_libraries() {
  std::vector<Path> libraries;
#ifdef __linux__
  const auto note = [](dl_phdr_info* library, size_t /*size*/, void* found) {
    const Path path = library->dlpi_name;
    if (path.is_absolute()) static_cast<std::vector<Path>*>(found)->push_back(path);
    return 0;
  };
  dl_iterate_phdr(note, &libraries);
#endif
  return libraries;
}

void copy_for_all(const Path& from, const Path& to) {
  constexpr auto kAnyoneMayRun = std::filesystem::perms{0755};
  make_folder(to.parent_path());
  std::error_code error;
  std::filesystem::copy_file(from, to, std::filesystem::copy_options::overwrite_existing, error);
  if (!error) std::filesystem::permissions(to, kAnyoneMayRun, error);
  if (error) fail_on_file("write", to, error.value());
}

}  // namespace

void copy_self(const Path& folder) {
  const std::vector<Path> libraries = loaded_libraries();
  const auto libc = std::ranges::find(libraries, Path("libc.so.6"), &Path::filename);
  if (libc == libraries.end()) fail(ErrorKind::Invalid, "only a program for Linux can copy itself");

  // The C library and its loader must match each other and the system.
  const Path system = canonical(*libc).parent_path();
  for (const Path& library : libraries) {
    if (canonical(library).parent_path() != system)
      add_to_copy(folder, library, library.filename());
  }
  copy_for_all(own_executable(), folder / "paddock");
}

void add_to_copy(const Path& folder, const Path& file, const Path& name) {
  copy_for_all(file, folder / kRuntimeFolder / name);
  permissions(folder / kRuntimeFolder, std::filesystem::perms{0755});
}

}  // namespace paddock
