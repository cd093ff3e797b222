#pragma once

#include <cstdint>
#include <string_view>

#include "server/store/database.h"

// A database's format version is the number of its last migration.
namespace paddock::store {

// Of a database that has been migrated. Throws NewerFormat, with `name`, if a later Paddock has,
// and Invalid if it is older than the first release.
int64_t known_version(Sql& sql, std::string_view name);

struct Migration {
  std::string_view name;  // of the database, for messages
  std::string_view text_column_type = "TEXT";
  int64_t up_to = INT64_MAX;
};

// Applies the migrations that the database lacks, all or none. Throws as above.
void migrate(Database& database, const Migration& how);

}  // namespace paddock::store
