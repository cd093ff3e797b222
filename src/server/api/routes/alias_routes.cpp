#include <nlohmann/json.hpp>

#include "base/json/field_reader.h"
#include "server/access/owner_names.h"
#include "server/api/request_body.h"
#include "server/api/routes.h"
#include "server/lifecycle/aliases.h"
#include "server/platform/platform.h"

namespace paddock::api {
namespace {

using access::Action;
using access::Caller;

Json describe(const lifecycle::Alias& alias, const Caller& caller) {
  Json previous = Json::array();
  for (const store::AliasTarget& target : alias.previous) previous.push_back(target.submission_id);
  return {{"name", alias.name},
          {"submission_id", alias.target.submission_id},
          {"set_by", access::shown_actor(caller, alias.target.set_by)},
          {"set_at", format_timestamp(alias.target.set_at)},
          {"previous", previous}};
}

lifecycle::AliasEditor editor(Platform& platform, const Caller& caller) {
  return {*platform.database, platform.clock, caller.owner, platform.gate};
}

http::Reply list_aliases(Platform& platform, http::Call&, const Caller& caller) {
  Json aliases = Json::object();
  for (const auto& alias : lifecycle::list_aliases(*platform.database)) {
    aliases[alias.name] = describe(alias, caller);
  }
  return http::json_reply(aliases);
}

http::Reply show_alias(Platform& platform, http::Call& call, const Caller& caller) {
  return http::json_reply(
      describe(lifecycle::get_alias(*platform.database, call.parameter("name")), caller));
}

http::Reply set(Platform& platform, http::Call& call, const Caller& caller) {
  const std::string id = read_submission_id(call, "alias");
  return http::json_reply(
      describe(editor(platform, caller).set(call.parameter("name"), id), caller));
}

http::Reply roll_back(Platform& platform, http::Call& call, const Caller& caller) {
  return http::json_reply(
      describe(editor(platform, caller).roll_back(call.parameter("name")), caller));
}

http::Reply remove_alias(Platform& platform, http::Call& call, const Caller& caller) {
  return http::json_reply(
      describe(editor(platform, caller).remove(call.parameter("name")), caller));
}

}  // namespace

std::vector<Route> alias_routes() {
  return {
      {"GET", "/aliases", Action::Read, "List aliases", "", "AliasListing", list_aliases},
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
