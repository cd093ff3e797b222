#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "storage/artifacts/file_store.h"

namespace paddock::artifacts {

bool stays_inside(std::string_view path) {
  return std::ranges::all_of(split(path, '/'), [](std::string_view part) {
    return !part.empty() && part != "." && part != ".." && !part.contains('\0');
  });
}

std::string require_inside(std::string_view path) {
  if (!stays_inside(path)) fail(ErrorKind::Internal, "'{}' leads out of the store", excerpt(path));
  return std::string(path);
}

}  // namespace paddock::artifacts
