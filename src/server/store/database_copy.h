#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/database.h"

// Between SQLite and PostgreSQL, both of one version. The tables are those of SQLite's own
// catalogue, so a new one needs nothing here. The source must not change meanwhile.
namespace paddock::store {

// What they say is not true of a copy.
inline constexpr std::array<std::string_view, 2> kTablesOfRunningServers{"instances", "leases"};

struct TableSummary {
  std::string name;
  int64_t rows = 0;
  uint64_t checksum = 0;  // of every value, whatever the order of the rows

  bool operator==(const TableSummary&) const = default;
};

// Throws Invalid if the target holds anything but nothing or a copy of the source.
void require_room_for_copy(Sql& sqlite, Database& postgres);

// All or nothing: the copy is read back and compared before it is committed. A target that holds
// one already is left as it is. Throws as above.
std::vector<TableSummary> copy_database(Sql& sqlite, Database& postgres);

// Into empty tables. Call it within a transaction on each.
void copy_from_postgres(Sql& postgres, Sql& sqlite);

}  // namespace paddock::store
