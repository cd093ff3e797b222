#include "server/access/policy.h"

#include <algorithm>

#include "base/net/url.h"

namespace paddock::access {
namespace {

// By whole names: "/models-private" is not under "/models".
bool is_under(const Path& path, const Path& root) {
  const Path way = path.lexically_relative(root);
  return !way.empty() && *way.begin() != "..";
}

}  // namespace

bool Policy::allows_folder(const Path& folder) const {
  // A path that cannot be resolved comes out empty, and nothing is under that or over it.
  std::error_code unresolved;
  const Path real = std::filesystem::weakly_canonical(folder, unresolved);
  return !real.empty() && std::ranges::any_of(allowed_folders, [&](const Path& allowed) {
    return is_under(real, std::filesystem::weakly_canonical(allowed, unresolved));
  });
}

bool Policy::allows_endpoint(std::string_view url) const {
  const Url named = parse_url(url);
  // Servers decode these sequences differently, so such a path could lead anywhere.
  if (named.path.contains("..") || named.path.find_first_of("%\\") != std::string::npos)
    return false;
  return std::ranges::any_of(allowed_endpoints, [&](const std::string& text) {
    const Url allowed = parse_url(text);
    return named.same_origin(allowed) && is_under(named.path, allowed.path);
  });
}

}  // namespace paddock::access
