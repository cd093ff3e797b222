#include "access/guard.h"

#include "base/hash.h"
#include "store/keys.h"

namespace paddock::access {
namespace {

std::string new_secret() { return "pk_" + random_hex(24); }

void require_admin(const Caller& caller) {
  if (caller.role != Role::Admin) fail(ErrorKind::Denied, "this needs an admin's key");
}

}  // namespace

Guard::Guard(store::Database& database, const Clock& clock, Policy policy)
    : database_(database), clock_(clock), policy_(policy), local_key_(new_secret()) {}

void Guard::ensure_admin_key(const std::optional<std::string>& wanted, const Path& key_file) {
  database_.transact([&](store::Sql& sql) {
    if (store::has_keys(sql)) return;
    const std::string secret = wanted.value_or(new_secret());
    if (!wanted) write_file(key_file, secret + "\n", 0600);
    store::insert_key(sql, {random_hex(4), "admin", "admin", clock_.now()}, sha256(secret));
  });
}

Caller Guard::admit(const std::optional<std::string>& key, Action /*action*/) {
  if (!key) fail(ErrorKind::Unauthenticated, "send a key as \"Authorization: Bearer KEY\"");
  if (same_secret(*key, local_key_)) return {"local", "admin", Role::Admin};
  const auto row = store::find_key(database_, sha256(*key));
  if (!row) fail(ErrorKind::Unauthenticated, "this server does not know that key");
  return {row->id, row->owner, Role::Admin};
}

bool Guard::allows(const Caller& caller, Action /*action*/, const submission::Record&) const {
  return caller.role == Role::Admin;
}

void Guard::authorize(const Caller& caller, Action, const submission::Record&) const {
  require_admin(caller);
}

void Guard::check_sources(const Caller& caller, const submission::Spec&) const {
  require_admin(caller);
}

void Guard::check_quota(store::Sql&, const Caller& caller) const { require_admin(caller); }

}  // namespace paddock::access
