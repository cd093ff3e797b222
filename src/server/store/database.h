#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/os/files.h"

// All SQL in this folder keeps to what SQLite and PostgreSQL share: parameters are $1, $2 and so
// on; columns are TEXT, BIGINT or DOUBLE PRECISION; a time is milliseconds since 1970. In a
// text parameter, NUL and bytes that are not UTF-8 become U+FFFD.
namespace paddock::store {

// A parameter, or one column of a row.
class Value {
 public:
  using Content = std::variant<std::monostate, int64_t, double, std::string>;

  Value() = default;  // NULL
  Value(int number) : content_(int64_t{number}) {}
  Value(int64_t number) : content_(number) {}
  Value(double number) : content_(number) {}
  Value(Time time) : content_(int64_t{time.time_since_epoch().count()}) {}
  Value(std::string text) : content_(std::move(text)) {}
  Value(std::string_view text) : content_(std::string(text)) {}
  Value(const char* text) : content_(std::string(text)) {}

  bool operator==(const Value&) const = default;

  const Content& content() const { return content_; }
  bool is_null() const { return std::holds_alternative<std::monostate>(content_); }

  // Each throws if the value is of another type.
  int64_t integer() const { return std::get<int64_t>(content_); }
  double real() const { return std::get<double>(content_); }
  const std::string& text() const { return std::get<std::string>(content_); }
  Time time() const { return Time(std::chrono::milliseconds(integer())); }

 private:
  Content content_;
};

// Text as a database keeps it.
std::string storable_text(std::string_view text);

using Row = std::vector<Value>;
using Parameters = std::initializer_list<Value>;

// Runs statements. The functions of this folder take one, so that a caller can put several of them
// in one transaction. A full disk or a lock that is never released throws Unavailable.
class Sql {
 public:
  virtual ~Sql() = default;

  // One statement. One that changes rows tells which with RETURNING.
  virtual std::vector<Row> execute(std::string_view statement,
                                   std::span<const Value> parameters) = 0;

  std::vector<Row> run(std::string_view statement, Parameters parameters = {}) {
    return execute(statement, parameters);
  }

  bool finds(std::string_view statement, Parameters parameters = {}) {
    return !run(statement, parameters).empty();
  }

  // The first column of each row.
  std::vector<std::string> texts(std::string_view statement, Parameters parameters = {});
};

// Any number of threads and processes may share a database. Its own `run` commits at once.
class Database : public Sql {
 public:
  using Work = std::function<void(Sql&)>;

  // Durable once this returns; undone if `work` throws. No other `transact` runs meanwhile on any
  // server, so it may read and then write; lone statements and `transact_in_parallel` can still
  // come between. `work` must use only the Sql it is given, and is run again from its start if a
  // deadlock or a lost connection undid it.
  virtual void transact(const Work& work) = 0;

  // The same, but it waits only for the rows that it changes. For frequent work that is kept right
  // by unique keys and conditional updates.
  virtual void transact_in_parallel(const Work& work) { transact(work); }
};

// Creates the file if need be, readable by its owner alone, and brings its tables up to date.
std::unique_ptr<Database> open_sqlite(const Path& file);

// Connects to "postgresql://..." and brings its tables up to date. No message holds the password.
std::unique_ptr<Database> open_postgres(std::string_view url);

}  // namespace paddock::store
