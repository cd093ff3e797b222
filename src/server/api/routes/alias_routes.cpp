#include <nlohmann/json.hpp>

#include "server/api/request_body.h"
#include "server/api/routes.h"
#include "server/lifecycle/aliases.h"

namespace paddock::api {
namespace {

using platform::describe_alias;

lifecycle::AliasEditor editor(Platform& platform, const Caller& caller) {
  return {*platform.database, platform.clock, caller.owner, platform.gate};
}

http::Reply show_alias(Platform& platform, http::Call& call, const Caller& caller) {
  return http::json_reply(
      describe_alias(lifecycle::get_alias(*platform.database, call.parameter("name")), caller));
}

http::Reply set(Platform& platform, http::Call& call, const Caller& caller) {
  const std::string id = read_submission_id(call, "alias");
  return http::json_reply(
      describe_alias(editor(platform, caller).set(call.parameter("name"), id), caller));
}

http::Reply roll_back(Platform& platform, http::Call& call, const Caller& caller) {
  return http::json_reply(
      describe_alias(editor(platform, caller).roll_back(call.parameter("name")), caller));
}

http::Reply remove_alias(Platform& platform, http::Call& call, const Caller& caller) {
  return http::json_reply(
      describe_alias(editor(platform, caller).remove(call.parameter("name")), caller));
}

}  // namespace

std::vector<Route> alias_routes() {
  return {
      {"GET", "/aliases", Action::Read, "List aliases", "", "AliasListing",
       json_from(platform::list_aliases)},
      {"GET", "/aliases/{name}", Action::Read, "Show an alias", "", "Alias", show_alias},
      {"PUT", "/aliases/{name}", Action::Administer, "Point an alias at a deployed submission",
       "AliasTarget", "Alias", set},
      {"POST", "/aliases/{name}/rollback", Action::Administer,
       "Point an alias back at its previous target", "", "Alias", roll_back},
      {"DELETE", "/aliases/{name}", Action::Administer, "Remove an alias", "", "Alias",
       remove_alias},
  };
}

}  // namespace paddock::api
