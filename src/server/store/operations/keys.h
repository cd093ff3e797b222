#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/database.h"

namespace paddock::store {

// A key's secret is never stored, only its hash.
struct KeyRow {
  std::string id;
  std::string owner;
  std::string role;
  std::string label;
  std::optional<int> rate_limit;
  std::optional<int> quota;
  Time created;
  std::optional<Time> revoked;
};

void insert_key(Sql& sql, const KeyRow& key, std::string_view secret_sha256);

// These count revoked keys too.
std::optional<KeyRow> find_key(Sql& sql, std::string_view secret_sha256);
std::optional<KeyRow> find_key_by_id(Sql& sql, std::string_view id);
std::vector<KeyRow> list_keys(Sql& sql);  // oldest first
bool has_keys(Sql& sql);

// A key that is revoked already keeps its time.
void revoke_key(Sql& sql, std::string_view id, Time now);

}  // namespace paddock::store
