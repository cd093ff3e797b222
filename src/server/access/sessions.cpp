#include "server/access/sessions.h"

#include "base/crypto/hash.h"
#include "base/error.h"
#include "server/store/operations/keys.h"
#include "server/store/operations/sessions.h"

namespace paddock::access {
namespace {

constexpr size_t kTokenBytes = 24;

std::string oldest_admin_key(store::Sql& sql) {
  for (const store::KeyRow& key : store::list_keys(sql)) {
    if (!key.revoked && parse_role(key.role) == Role::Admin) return key.id;
  }
  fail(ErrorKind::Internal, "the database has no admin key");
}

store::KeyRow key_behind(store::Sql& sql, std::string_view secret, Time now) {
  const std::string hash = sha256(secret);
  const std::optional<std::string> linked = store::take_sign_in_link(sql, hash, now);
  const auto key = linked ? store::find_key_by_id(sql, *linked) : store::find_key(sql, hash);
  if (!key) {
    fail(ErrorKind::Unauthenticated,
         "that is no key, or a link that has been used or has expired; `paddock sign-in` makes a "
         "new link");
  }
  if (key->revoked) {
    fail(ErrorKind::Unauthenticated, "that has been revoked; ask an admin for another");
  }
  return *key;
}

std::string admit_voter(store::Sql& sql, const store::KeyRow& invite) {
  const int room = invite.quota.value_or(kDefaultVoters);
  if (store::count_voters(sql, invite.id) >= room) {
    fail(ErrorKind::Denied, "this invite admits {} and is full; ask an admin for another", room);
  }
  return "voter_" + random_hex(8);
}

}  // namespace

Token issue_sign_in_link(store::Sql& sql, const Caller& caller, Time now) {
  Token link{random_hex(kTokenBytes), now + kLinkLife};
  store::remove_expired_sessions(sql, now);
  store::insert_sign_in_link(sql, sha256(link.secret),
                             caller.key_id == kLocalKeyId ? oldest_admin_key(sql) : caller.key_id,
                             link.expires);
  return link;
}

Token open_session(store::Database& database, std::string_view secret, Time now) {
  Token token{random_hex(kTokenBytes), now + kSessionLife};
  database.transact([&](store::Sql& sql) {
    const store::KeyRow key = key_behind(sql, secret, now);
    store::SessionRow session{.key_id = key.id, .expires = token.expires};
    if (parse_role(key.role) == Role::Voter) session.voter_id = admit_voter(sql, key);
    store::insert_session(sql, sha256(token.secret), session);
  });
  store::remove_expired_sessions(database, now);
  return token;
}

void close_session(store::Sql& sql, std::string_view token, Time now) {
  // The expiry is set far in the past, so that a server whose clock is behind refuses it too.
  store::end_session(sql, sha256(token), now - kSessionLife);
}

bool is_invite(store::Sql& sql, std::string_view secret) {
  const std::optional<store::KeyRow> key = store::find_key(sql, sha256(secret));
  return key && parse_role(key->role) == Role::Voter;
}

std::string sign_in_path(std::string_view secret) { return fmt::format("/ui/sign-in#{}", secret); }

}  // namespace paddock::access
