#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace paddock::store {

struct SchemaStep {
  int64_t version = 0;          // of the database afterwards, and of the JSON in its rows
  std::string_view statements;  // with a semicolon between each two, and none inside
};

// In order. The first makes the first release's tables in an empty database, and each later one is
// a migration. A released step never changes: add another.
std::span<const SchemaStep> schema_steps();

}  // namespace paddock::store
