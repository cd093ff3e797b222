#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "server/platform/services/services.h"

namespace paddock::web {

// One request for a page. A page knows only what the services tell its viewer.
struct Visit {
  platform::Platform* platform = nullptr;
  std::optional<access::Caller> viewer;  // nobody, on a page that is open to all
  std::string id;                        // what stood for "{id}" in the page's pattern
  bool is_board_public = false;

  // Empty where the address has no such parameter.
  std::function<std::string(std::string_view name)> query;

  // Calls a service as the viewer. Without one, it calls with the role that has the fewest rights.
  template <typename Service, typename... Arguments>
  auto ask(Service service, const Arguments&... arguments) const {
    const access::Caller caller = viewer.value_or(access::Caller{.role = access::Role::Voter});
    return service(*platform, caller, arguments...);
  }

  bool may(access::Action action) const { return viewer && has_role_for(*viewer, action); }
};

}  // namespace paddock::web
