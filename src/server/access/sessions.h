#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "server/access/caller.h"
#include "server/store/database.h"

// How a browser comes to act for a key. A session has its key's rights, and ends with it.
namespace paddock::access {

inline constexpr std::chrono::minutes kLinkLife{30};
inline constexpr std::chrono::days kSessionLife{30};

// How many people an invite admits, unless its quota says otherwise.
inline constexpr int kDefaultVoters = 100;

struct Token {
  std::string secret;
  Time expires;
};

// Good for one sign-in with the caller's key; for a local command, with the oldest admin key.
Token issue_sign_in_link(store::Sql& sql, const Caller& caller, Time now);

// `secret` is a link's, a key or an invite; an invite makes a new voter each time. Throws
// Unauthenticated, or Denied for an invite that is full.
Token open_session(store::Database& database, std::string_view secret, Time now);

void close_session(store::Sql& sql, std::string_view token, Time now);

bool is_invite(store::Sql& sql, std::string_view secret);

// Where a link's secret or an invite is opened. As a fragment, it reaches no log.
std::string sign_in_path(std::string_view secret);

}  // namespace paddock::access
