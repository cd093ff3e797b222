#include "server/access/guard.h"

#include <algorithm>

#include "base/crypto/hash.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "server/access/keys.h"
#include "server/store/models/submissions.h"
#include "server/store/operations/sessions.h"

namespace paddock::access {
namespace {

Caller caller_of(const store::KeyRow& key) {
  return {.key_id = key.id,
          .owner = key.owner,
          .role = parse_role(key.role).value_or(Role::App),
          .quota = key.quota,
          .rate_limit = key.rate_limit};
}

}  // namespace

submission::Owner owner_of(const Caller& caller) {
  return {caller.owner, caller.role == Role::Admin};
}

Guard::Guard(store::Database& database, const Clock& clock, Policy policy)
    : database_(database), clock_(clock), policy_(std::move(policy)), local_key_(new_secret()) {}

void Guard::ensure_admin_key(const std::optional<std::string>& wanted, const Path& key_file) {
  const std::string given(trim(wanted.value_or("")));
  database_.transact([&](store::Sql& sql) {
    if (store::has_keys(sql)) return;
    const std::string secret = given.empty() ? new_secret() : given;
    if (given.empty()) write_file(key_file, secret + "\n", 0600);
    issue_key(sql, {std::string(kFirstAdmin), Role::Admin, "the first key"}, secret, clock_.now());
  });
}

Caller Guard::admit(const std::optional<std::string>& key, Action action) {
  Caller caller = identify(key);
  return caller.key_id == kLocalKeyId ? caller : let_in(std::move(caller), action);
}

Caller Guard::identify(const std::optional<std::string>& key) const {
  if (!key) {
    fail(ErrorKind::Unauthenticated,
         "this needs a key: send \"Authorization: Bearer KEY\", or set PADDOCK_KEY for a command");
  }
  if (same_secret(*key, local_key_)) {
    return {std::string(kLocalKeyId), std::string(kFirstAdmin), Role::Admin};
  }
  const std::optional<store::KeyRow> row = store::find_key(database_, sha256(*key));
  if (!row || row->revoked) {
    fail(ErrorKind::Unauthenticated, "{}; ask an admin for one",
         row ? "that key has been revoked" : "this server does not know that key");
  }
  if (parse_role(row->role) == Role::Voter) {
    fail(ErrorKind::Unauthenticated, "that is an invite, not a key; open its link in a browser");
  }
  return caller_of(*row);
}

std::optional<Caller> Guard::find_session(const std::optional<std::string>& token) const {
  const auto session =
      token ? store::find_session(database_, sha256(*token), clock_.now()) : std::nullopt;
  const auto key = session ? store::find_key_by_id(database_, session->key_id) : std::nullopt;
  if (!key || key->revoked) return std::nullopt;
  Caller caller = caller_of(*key);
  caller.voter_id = session->voter_id;
  return caller;
}

Caller Guard::admit_session(const std::optional<std::string>& token, Action action) {
  const std::optional<Caller> caller = find_session(token);
  if (!caller) fail(ErrorKind::Unauthenticated, "you are signed out; sign in again");
  return let_in(*caller, action);
}

Caller Guard::let_in(Caller caller, Action action) {
  require_role(caller, action);
  const int per_minute =
      caller.rate_limit.value_or(caller.role == Role::Admin ? 0 : policy_.rate_limit);
  if (per_minute > 0)
    limiter_.take(caller.voter_id.value_or(caller.key_id), per_minute, clock_.now());
  return caller;
}

bool Guard::allows(const Caller& caller, Action action, const submission::Record& record) const {
  return may_act_on(caller, action, record.owner.name);
}

void Guard::authorize(const Caller& caller, Action action, const submission::Record& record) const {
  require_role(caller, action);
  if (allows(caller, action, record)) return;
  fail(ErrorKind::Denied, "{} belongs to someone else; use its owner's key or an admin's",
       record.id);
}

void Guard::check_sources(const Caller& caller, const submission::Spec& spec) const {
  if (caller.role == Role::Admin) return;
  const auto refuse = [](std::string_view what, std::string_view setting) {
    fail(ErrorKind::Denied, "only an admin may submit {}, unless the server's {} lists it", what,
         setting);
  };
  for (const Path& folder : spec.folders()) {
    if (!policy_.allows_folder(folder)) refuse("the folder " + folder.string(), "allowed_folders");
  }
  if (spec.kind != submission::Kind::Endpoint) return;
  const submission::Endpoint& endpoint = spec.endpoint;
  if (!policy_.allows_endpoint(endpoint.url)) {
    refuse("the endpoint " + displayable_url(endpoint.url), "allowed_endpoints");
  }
  if (!endpoint.api_key_env.empty() &&
      !std::ranges::contains(policy_.allowed_key_variables, endpoint.api_key_env)) {
    refuse("the variable " + endpoint.api_key_env, "allowed_key_variables");
  }
}

void Guard::check_quota(store::Sql& sql, const Caller& caller) const {
  if (caller.role == Role::Admin) return;
  const int quota = caller.quota.value_or(policy_.developer_quota);
  if (store::count_live(sql, caller.owner) < quota) return;
  fail(ErrorKind::Denied,
       "{} has reached the quota of {} live submissions; deactivate one, or ask an admin for a key "
       "with a larger quota",
       caller.owner, quota);
}

}  // namespace paddock::access
