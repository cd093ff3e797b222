#include "server/store/database_copy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/crypto/hash.h"
#include "base/error.h"

namespace paddock::store {
namespace {

constexpr int kRowsAtOnce = 200;

struct Table {
  std::string name;
  std::vector<std::string> columns;

  std::string column_list() const { return fmt::format(R"("{}")", fmt::join(columns, R"(", ")")); }
};

using TakeRows = std::function<void(const std::vector<Row>&)>;

void add_after_its_parents(Sql& sqlite, const std::string& name, std::vector<Table>& tables) {
  if (std::ranges::contains(tables, name, &Table::name)) return;
  for (const std::string& parent : sqlite.texts(
           R"(SELECT "table" FROM pragma_foreign_key_list($1) WHERE "table" <> $1)", {name})) {
    add_after_its_parents(sqlite, parent, tables);
  }
  tables.push_back({name, sqlite.texts("SELECT name FROM pragma_table_info($1)", {name})});
}

// Without those that describe the database itself, or the servers that run on it now.
std::vector<Table> tables_of(Sql& sqlite) {
  std::vector<Table> tables;
  for (const std::string& name : sqlite.texts(
           "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
           " AND name <> 'migrations' ORDER BY name")) {
    if (std::ranges::contains(kTablesOfRunningServers, name)) continue;
    add_after_its_parents(sqlite, name, tables);
  }
  return tables;
}

void read_sqlite(Sql& sqlite, const Table& table, const TakeRows& take) {
  const std::string next =
      fmt::format(R"(SELECT {}, rowid FROM "{}" WHERE rowid > $1 ORDER BY rowid LIMIT $2)",
                  table.column_list(), table.name);
  for (Value last = 0;;) {
    std::vector<Row> rows = sqlite.run(next, {last, kRowsAtOnce});
    if (rows.empty()) return;
    last = rows.back().back();
    for (Row& row : rows) row.pop_back();
    take(rows);
  }
}

void read_postgres(Sql& transaction, const Table& table, const TakeRows& take) {
  transaction.run(fmt::format(R"(DECLARE reading CURSOR FOR SELECT {} FROM "{}")",
                              table.column_list(), table.name));
  const std::string next = fmt::format("FETCH {} FROM reading", kRowsAtOnce);
  for (auto rows = transaction.run(next); !rows.empty(); rows = transaction.run(next)) take(rows);
  transaction.run("CLOSE reading");
}

uint64_t checksum_of(const Row& row) {
  std::string spelt;
  for (const Value& value : row) {
    const Value::Content& content = value.content();
    spelt += fmt::to_string(content.index());
    if (const auto* whole = std::get_if<int64_t>(&content)) spelt += fmt::to_string(*whole);
    if (const auto* real = std::get_if<double>(&content)) spelt += fmt::to_string(*real);
    if (const auto* text = std::get_if<std::string>(&content)) spelt += storable_text(*text);
    spelt += '\0';
  }
  return std::stoull(sha256(spelt).substr(0, 2 * sizeof(uint64_t)), nullptr, 16);
}

std::vector<TableSummary> summarize(Sql& sql, const std::vector<Table>& tables,
                                    decltype(read_sqlite) read) {
  std::vector<TableSummary> summaries;
  for (const Table& table : tables) {
    TableSummary& summary = summaries.emplace_back(table.name);
    read(sql, table, [&](const std::vector<Row>& rows) {
      summary.rows += std::ssize(rows);
      for (const Row& row : rows) summary.checksum += checksum_of(row);
    });
  }
  return summaries;
}

void insert(Sql& sql, const Table& table, const std::vector<Row>& rows) {
  std::vector<Value> values;
  std::vector<std::string> tuples;
  for (const Row& row : rows) {
    const auto numbers = std::views::iota(values.size() + 1, values.size() + 1 + row.size());
    tuples.push_back(fmt::format("(${})", fmt::join(numbers, ", $")));
    values.append_range(row);
  }
  sql.execute(fmt::format(R"(INSERT INTO "{}" ({}) VALUES {})", table.name, table.column_list(),
                          fmt::join(tuples, ", ")),
              values);
}

// False if the target is empty.
bool holds_copy(Sql& transaction, const std::vector<Table>& tables,
                const std::vector<TableSummary>& source) {
  const auto used = std::ranges::find_if(tables, [&](const Table& table) {
    return transaction.finds(fmt::format(R"(SELECT 1 FROM "{}" LIMIT 1)", table.name));
  });
  if (used == tables.end()) return false;
  if (summarize(transaction, tables, read_postgres) == source) return true;
  fail(ErrorKind::Invalid,
       "the target database is in use: it has {}, and is not a copy of this one; move to a new, "
       "empty database before any server starts on it",
       used->name);
}

}  // namespace

void require_room_for_copy(Sql& sqlite, Database& postgres) {
  const std::vector<Table> tables = tables_of(sqlite);
  const std::vector<TableSummary> source = summarize(sqlite, tables, read_sqlite);
  postgres.transact([&](Sql& sql) { holds_copy(sql, tables, source); });
}

std::vector<TableSummary> copy_database(Sql& sqlite, Database& postgres) {
  const std::vector<Table> tables = tables_of(sqlite);
  std::vector<TableSummary> source = summarize(sqlite, tables, read_sqlite);
  postgres.transact([&](Sql& sql) {
    if (holds_copy(sql, tables, source)) return;
    for (const Table& table : tables) {
      read_sqlite(sqlite, table, [&](const std::vector<Row>& rows) { insert(sql, table, rows); });
    }
    const std::vector<TableSummary> copy = summarize(sql, tables, read_postgres);
    if (const auto differing = std::ranges::mismatch(source, copy).in1; differing != source.end()) {
      fail(ErrorKind::Internal, "the copy of {} reads back differently, so nothing was moved",
           differing->name);
    }
  });
  return source;
}

void copy_from_postgres(Sql& postgres, Sql& sqlite) {
  for (const Table& table : tables_of(sqlite)) {
    // SQLite looks each parameter up among all of its statement's, so it takes a row at a time.
    read_postgres(postgres, table, [&](const std::vector<Row>& rows) {
      for (const Row& row : rows) insert(sqlite, table, {row});
    });
  }
}

}  // namespace paddock::store
