#include <nlohmann/json.hpp>

#include "server/access/keys.h"
#include "server/access/sessions.h"
#include "server/api/routes.h"

namespace paddock::api {
namespace {

http::Reply create_key(Platform& platform, http::Call& call, const Caller& caller) {
  const std::string secret = access::new_secret();
  const store::KeyRow key = access::issue_key(
      *platform.database, access::read_key_request(call.json()), secret, platform.clock.now());
  log::info("{} created {} for {}, with the role {}", caller.owner, key.id, key.owner, key.role);
  Json body = access::to_json(key);
  body["key"] = secret;
  if (access::parse_role(key.role) == access::Role::Voter) {
    body["invite_path"] = access::sign_in_path(secret);
  }
  return secret_reply(body);
}

http::Reply create_link(Platform& platform, http::Call&, const Caller& caller) {
  const access::Token link =
      access::issue_sign_in_link(*platform.database, caller, platform.clock.now());
  return secret_reply({{"path", access::sign_in_path(link.secret)},
                       {"expires_at", format_timestamp(link.expires)}});
}

http::Reply revoke(Platform& platform, http::Call& call, const Caller& caller) {
  const store::KeyRow key =
      access::revoke_key(*platform.database, call.parameter("key_id"), platform.clock.now());
  log::info("{} revoked {} of {}", caller.owner, key.id, key.owner);
  return http::json_reply(access::to_json(key));
}

}  // namespace

std::vector<Route> key_routes() {
  return {
      {"GET", "/keys", Action::Administer, "List keys, without their secrets", "", "KeyListing",
       json_from(platform::list_keys)},
      {"POST", "/keys", Action::Administer, "Create a key, whose secret is shown this once",
       "KeyRequest", "Key", create_key},
      {"DELETE", "/keys/{key_id}", Action::Administer, "Revoke a key", "", "Key", revoke},
      {"POST", "/sign-in-links", Action::Chat,
       "Make a link that signs one browser in with the caller's key", "", "SignInLink",
       create_link},
  };
}

}  // namespace paddock::api
