#pragma once

#include <fmt/format.h>

#include "base/crypto/hash.h"
#include "base/os/machine.h"
#include "server/store/postgres/postgres_connection.h"

// Tests run on SQLite, or on the PostgreSQL database that PADDOCK_TEST_POSTGRES names, as
// tests/full/test_storage_contracts.py has them do.
namespace paddock {

inline std::optional<std::string> test_postgres() {
  return environment_variable("PADDOCK_TEST_POSTGRES");
}

// The URL of a schema that stands for this folder.
inline std::string postgres_url_for(const Path& folder) {
  const std::string schema = "test_" + sha256(folder.string()).substr(0, 16);
  store::PostgresConnection(store::parse_postgres_url(*test_postgres()))
      .run("CREATE SCHEMA IF NOT EXISTS " + schema);
  return fmt::format("{}?options=-csearch_path%3D{}", *test_postgres(), schema);
}

// Those opened for one folder are the same database.
inline std::unique_ptr<store::Database> open_test_database(const Path& folder) {
  return test_postgres() ? store::open_postgres(postgres_url_for(folder))
                         : store::open_sqlite(folder / "paddock.db");
}

}  // namespace paddock
