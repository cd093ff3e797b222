#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/os/files.h"
#include "domain/submission/record.h"
#include "server/access/caller.h"
#include "server/access/policy.h"
#include "server/access/rate_limiter.h"
#include "server/store/database.h"

namespace paddock::access {

// The caller, as the owner of what they submit.
submission::Owner owner_of(const Caller& caller);

// Decides who may do what. Any thread may call.
class Guard {
 public:
  Guard(store::Database& database, const Clock& clock, Policy policy);

  // Gives a database without keys its admin key: `wanted` if there is one, else a new one, which is
  // written to `key_file` for its owner's eyes alone.
  void ensure_admin_key(const std::optional<std::string>& wanted, const Path& key_file);

  // An admin's key that lasts as long as this object, for commands on the server's own machine.
  const std::string& local_key() const { return local_key_; }

  // Call one of these once for each request. They throw Unauthenticated, Denied or RateLimited.
  Caller admit(const std::optional<std::string>& key, Action action);
  Caller admit_session(const std::optional<std::string>& token, Action action);

  // Whose key this is. It throws Unauthenticated, and counts against no rate limit.
  Caller identify(const std::optional<std::string>& key) const;

  // Whose session this is, if it still stands. Asking counts against no rate limit.
  std::optional<Caller> find_session(const std::optional<std::string>& token) const;

  // Whether an admitted caller may do it to this submission. The second throws Denied.
  bool allows(const Caller& caller, Action action, const submission::Record& record) const;
  void authorize(const Caller& caller, Action action, const submission::Record& record) const;

  // Throws Denied for folders, endpoint URLs and variables that this caller may not name.
  void check_sources(const Caller& caller, const submission::Spec& spec) const;

  // Throws Denied if the caller may have no more live submissions. Runs in the transaction that
  // would add one.
  void check_quota(store::Sql& sql, const Caller& caller) const;

 private:
  Caller let_in(Caller caller, Action action);

  store::Database& database_;
  const Clock& clock_;
  Policy policy_;
  std::string local_key_;
  RateLimiter limiter_;
};

}  // namespace paddock::access
