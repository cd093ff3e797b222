#pragma once

#include <string>
#include <vector>

#include "base/net/http_routes.h"
#include "server/access/caller.h"
#include "server/api/routes.h"

namespace paddock::app {

// Lets a page ask the API's GET routes, within this process, as its viewer could over HTTP.
class InnerApi {
 public:
  explicit InnerApi(platform::Platform& platform);

  // `target` is a path with its query. Without a viewer, only what needs no key is open.
  Json get(const http::Call& outer, const std::optional<access::Caller>& viewer,
           std::string_view target) const;

 private:
  platform::Platform& platform_;
  std::vector<api::Route> routes_;
  http::Routes patterns_;  // in the order of routes_
};

}  // namespace paddock::app
