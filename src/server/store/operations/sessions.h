#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/store/database.h"

// Browsers' sessions, and the links that start them. Only the hashes of their tokens are stored.
namespace paddock::store {

struct SessionRow {
  std::string key_id;
  std::optional<std::string> voter_id;
  Time expires;
};

void insert_session(Sql& sql, std::string_view token_sha256, const SessionRow& session);
std::optional<SessionRow> find_session(Sql& sql, std::string_view token_sha256, Time now);
void end_session(Sql& sql, std::string_view token_sha256, Time now);

// Counts all voters that this invite has ever admitted. Locks its row until the transaction ends.
int count_voters(Sql& sql, std::string_view key_id);

void insert_sign_in_link(Sql& sql, std::string_view token_sha256, std::string_view key_id,
                         Time expires);

// Uses the link up, and gives its key's id.
std::optional<std::string> take_sign_in_link(Sql& sql, std::string_view token_sha256, Time now);

// Links too. Voters' sessions stay, to be counted.
void remove_expired_sessions(Sql& sql, Time now);

}  // namespace paddock::store
