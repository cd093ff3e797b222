#include <nlohmann/json.hpp>

#include "base/json/field_reader.h"
#include "server/api/request_body.h"
#include "server/api/routes.h"
#include "server/platform/platform.h"

namespace paddock::api {
namespace {

http::Reply collect(Platform& platform, http::Call& call, const access::Caller&) {
  return http::json_reply(to_json(platform.collector.collect(asks_for_dry_run(call))));
}

}  // namespace

std::vector<Route> gc_routes() {
  return {{"POST", "/gc", access::Action::Administer,
           "Remove what nothing refers to, and downloaded weights past their budget", "GcRequest",
           "GcReport", collect}};
}

}  // namespace paddock::api
