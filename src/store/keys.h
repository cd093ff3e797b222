#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "store/database.h"

namespace paddock::store {

// A key's secret is never stored, only its hash.
struct KeyRow {
  std::string id;
  std::string owner;
  std::string role;
  Time created;
};

void insert_key(Sql& sql, const KeyRow& key, std::string_view secret_sha256);
std::optional<KeyRow> find_key(Sql& sql, std::string_view secret_sha256);
bool has_keys(Sql& sql);

}  // namespace paddock::store
