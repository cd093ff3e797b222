#include "server/store/snapshot_source.h"

#include <optional>

#include "base/error.h"
#include "server/store/database_copy.h"
#include "server/store/migrations.h"
#include "server/store/postgres/postgres_connection.h"
#include "server/store/sqlite/sqlite.h"

namespace paddock::store {
namespace {

bool sqlite_has_table(Sql& sql, std::string_view table) {
  return sql.finds("SELECT 1 FROM sqlite_schema WHERE name = $1", {table});
}

class SqliteSource final : public SnapshotSource {
 public:
  explicit SqliteSource(const Path& file) : file_(file) {
    if (std::filesystem::exists(file)) database_ = open_sqlite_as_it_is(file);
    if (!database_ || !sqlite_has_table(*database_, "migrations")) {
      fail(ErrorKind::NotFound,
           "{} holds no installation; set PADDOCK_HOME to its data folder, or name its database",
           file.parent_path().string());
    }
    known_version(*database_, file.string());
  }

  Sql& live() override { return *database_; }

 private:
  void fill(const Path& empty_file) override { copy_sqlite(file_, empty_file); }

  Path file_;
  std::unique_ptr<Database> database_;
};

class PostgresSource final : public SnapshotSource {
 public:
  explicit PostgresSource(PostgresUrl url) : url_(std::move(url)) {
    if (connection().run("SELECT to_regclass('migrations')")[0][0].is_null()) {
      fail(ErrorKind::NotFound, "{} holds no installation; name the database that its servers use",
           url_.shown);
    }
    known_version(connection(), url_.shown);
  }

  Sql& live() override { return connection(); }

 private:
  // One may have been closed while models were being copied.
  PostgresConnection& connection() {
    if (!connection_ || !connection_->usable()) connection_.emplace(url_);
    return *connection_;
  }

  void fill(const Path& empty_file) override {
    PostgresConnection& moment = connection();
    moment.begin_snapshot();
    const auto copy = open_sqlite_as_it_is(empty_file);
    migrate(*copy, {.up_to = known_version(moment, url_.shown)});
    copy->transact([&](Sql& sql) { copy_from_postgres(moment, sql); });
    moment.commit();
  }

  PostgresUrl url_;
  std::optional<PostgresConnection> connection_;
};

}  // namespace

std::unique_ptr<Database> SnapshotSource::take_snapshot(const Path& file) {
  write_file(file, "", 0600);
  fill(file);
  auto snapshot = open_sqlite_as_it_is(file);
  snapshot->run("PRAGMA journal_mode = DELETE");  // one file, which a read-only disk can hold
  for (const std::string_view table : kTablesOfRunningServers) {
    snapshot->run(fmt::format("DELETE FROM {}", table));
  }
  if (const std::string verdict = snapshot->texts("PRAGMA quick_check(1)")[0]; verdict != "ok") {
    fail(ErrorKind::Internal, "the database is damaged ({}); keep your earlier backups", verdict);
  }
  return snapshot;
}

std::unique_ptr<SnapshotSource> sqlite_snapshot_source(const Path& file) {
  return std::make_unique<SqliteSource>(file);
}

std::unique_ptr<SnapshotSource> postgres_snapshot_source(std::string_view url) {
  return std::make_unique<PostgresSource>(parse_postgres_url(url));
}

}  // namespace paddock::store
