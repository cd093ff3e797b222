#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/json/json.h"
#include "server/access/caller.h"

namespace paddock::web {

// One request for a page. A page knows only what the API would tell its viewer.
struct Visit {
  std::optional<access::Caller> viewer;  // nobody, on a page that is open to all
  std::string id;                        // what stood for "{id}" in the page's pattern
  bool is_board_public = false;

  // Empty where the address has no such parameter.
  std::function<std::string(std::string_view name)> query;

  // The reply of one of the API's GET routes. Throws as the route does.
  std::function<Json(const std::string& path)> get;

  bool may(access::Action action) const { return viewer && has_role_for(*viewer, action); }
};

}  // namespace paddock::web
