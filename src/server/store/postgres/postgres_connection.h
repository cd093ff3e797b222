#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "server/store/database.h"
#include "server/store/postgres/postgres_url.h"

struct pg_conn;
struct pg_result;

namespace paddock::store {

// The connection broke. What was under way may or may not have been done.
class ConnectionLost : public Error {
 public:
  explicit ConnectionLost(const std::string& message) : Error(ErrorKind::Unavailable, message) {}
};

// The server undid the statement or its transaction, and another try may well pass.
class RolledBack : public Error {
 public:
  explicit RolledBack(const std::string& message) : Error(ErrorKind::Unavailable, message) {}
};

// One connection, for one thread at a time. It leaves nothing in its session, which a pooler may
// exchange after any transaction: each has its own settings, and a lone statement is one too.
class PostgresConnection final : public Sql {
 public:
  // Throws ConnectionLost if the server cannot be reached or refuses us.
  explicit PostgresConnection(const PostgresUrl& url);

  std::vector<Row> execute(std::string_view statement, std::span<const Value> parameters) override;

  // Begins a transaction with these statements, in one round trip. Returns the rows of the last.
  std::vector<Row> begin(std::string_view statements);

  // Begins one that only reads, and sees one moment throughout.
  void begin_snapshot();

  // Throws Internal if a statement of the transaction had failed.
  void commit();
  void roll_back();

  // Between uses: whether it is still open and in no transaction. Costs no round trip.
  bool usable() const;

 private:
  std::vector<Row> run_script(const std::string& statements);
  std::vector<Row> rows_of(pg_result* outcome);
  [[noreturn]] void fail_with(const pg_result* result);

  std::string shown_url_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;
  bool is_on_standby_ = false;
};

}  // namespace paddock::store
