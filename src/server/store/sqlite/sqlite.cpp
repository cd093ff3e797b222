#include "server/store/sqlite/sqlite.h"

#include <sqlite3.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/log.h"
#include "server/store/connection_pool.h"
#include "server/store/migrations.h"
#include "server/store/private_columns.h"
#include "server/store/sqlite/log_flusher.h"
#include "server/store/sqlite/sqlite_vfs.h"

namespace paddock::store {
namespace {

constexpr size_t kMaxSqliteConnections = 8;
constexpr int kPrimaryCode = 0xFF;  // of a result, whose higher bits add detail
constexpr int kLockWaitMilliseconds = 30'000;

// SQLite's authorizer, which hears of all that a statement may do while it is prepared.
int note_erasure(void* found, int action, const char* table, const char* column,
                 const char* /*database*/, const char* /*trigger*/) {
  if (action != SQLITE_DELETE && action != SQLITE_UPDATE) return SQLITE_OK;
  Erasure& erasure = *static_cast<Erasure*>(found);
  for (const PrivateColumn& each : kPrivateColumns) {
    if (each.table == table && (action == SQLITE_DELETE || each.column == column)) {
      erasure = std::max(erasure, each.erasure);
    }
  }
  return SQLITE_OK;
}

// For one thread at a time.
class Connection final : public Sql {
 public:
  explicit Connection(Path file) : file_(std::move(file)) {
    sqlite3* handle = nullptr;
    const int result = sqlite3_open_v2(file_.c_str(), &handle,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, clearing_vfs());
    handle_.reset(handle);
    check(result);
    sqlite3_busy_timeout(handle, kLockWaitMilliseconds);
    sqlite3_set_authorizer(handle, note_erasure, &being_prepared_);
    run("PRAGMA synchronous = FULL", {});
    run("PRAGMA foreign_keys = ON", {});
    // Any other connection's write empties this cache, and the system caches the file anyway.
    run("PRAGMA cache_size = -256", {});  // KiB
    run("PRAGMA secure_delete = ON", {});
  }

  std::vector<Row> execute(std::string_view text, std::span<const Value> parameters) override {
    const Prepared& prepared = prepare(text);
    const Statement statement(prepared.statement.get(), sqlite3_reset);
    bind(statement.get(), parameters);
    std::vector<Row> rows;
    int result = SQLITE_OK;
    while ((result = sqlite3_step(statement.get())) == SQLITE_ROW) {
      rows.push_back(read_row(statement.get()));
    }
    if (result != SQLITE_DONE) check(result);
    if (sqlite3_changes(handle_.get()) > 0) erased_ = std::max(erased_, prepared.erasure);
    return rows;
  }

  // What the statements since the last call have erased.
  Erasure take_erasure() { return std::exchange(erased_, Erasure::None); }

  // False if a reader or a writer was in the way for that long.
  bool empty_log(std::chrono::milliseconds timeout) {
    sqlite3_busy_timeout(handle_.get(), static_cast<int>(timeout.count()));
    return run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0].integer() == 0;
  }

  static bool usable() { return true; }

  // In one step, and so under one read transaction. Any failure is reported on this connection.
  void fill_from(const Connection& original) {
    sqlite3_backup* copying =
        sqlite3_backup_init(handle_.get(), "main", original.handle_.get(), "main");
    if (copying == nullptr) check(sqlite3_errcode(handle_.get()));
    const int result = sqlite3_backup_step(copying, /*nPage=*/-1);
    sqlite3_backup_finish(copying);
    if (result != SQLITE_DONE) check(result);
  }

  // Some errors have rolled the transaction back already, so the result does not matter.
  void roll_back() {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    erased_ = Erasure::None;
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  struct Prepared {
    Statement statement;
    Erasure erasure;
  };

  const Prepared& prepare(std::string_view text) {
    if (const auto known = statements_.find(text); known != statements_.end()) return known->second;
    being_prepared_ = Erasure::None;
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v3(handle_.get(), text.data(), static_cast<int>(text.size()),
                             SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    return statements_.emplace(text, Prepared{{statement, sqlite3_finalize}, being_prepared_})
        .first->second;
  }

  // SQLite numbers "$2" by where it first appears, so each is looked up by name.
  void bind(sqlite3_stmt* statement, std::span<const Value> parameters) {
    int number = 0;
    for (const Value& parameter : parameters) {
      const int slot =
          sqlite3_bind_parameter_index(statement, fmt::format("${}", ++number).c_str());
      const Value::Content& content = parameter.content();
      if (const auto* text = std::get_if<std::string>(&content)) {
        const std::string stored = storable_text(*text);
        check(sqlite3_bind_text64(statement, slot, stored.data(), stored.size(), SQLITE_TRANSIENT,
                                  SQLITE_UTF8));
      } else if (const auto* integer = std::get_if<int64_t>(&content)) {
        check(sqlite3_bind_int64(statement, slot, *integer));
      } else if (const auto* real = std::get_if<double>(&content)) {
        check(sqlite3_bind_double(statement, slot, *real));
      } else {
        check(sqlite3_bind_null(statement, slot));
      }
    }
  }

  static Row read_row(sqlite3_stmt* statement) {
    Row row(sqlite3_column_count(statement));
    for (int column = 0; Value& value : row) {
      const int type = sqlite3_column_type(statement, column);
      if (type == SQLITE_INTEGER) {
        value = static_cast<int64_t>(sqlite3_column_int64(statement, column));
      } else if (type == SQLITE_FLOAT) {
        value = sqlite3_column_double(statement, column);
      } else if (type != SQLITE_NULL) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
        value = std::string(text, sqlite3_column_bytes(statement, column));
      }
      ++column;
    }
    return row;
  }

  void check(int result) const {
    const std::string file = file_.string();
    const char* cause = sqlite3_errmsg(handle_.get());
    switch (result & kPrimaryCode) {
      case SQLITE_OK:
        return;
      case SQLITE_BUSY:
        fail(ErrorKind::Unavailable, "another program keeps {} locked; close it and try again",
             file);
      case SQLITE_FULL:
      case SQLITE_IOERR:
      case SQLITE_READONLY:
      case SQLITE_CANTOPEN:
        fail(ErrorKind::Unavailable, "cannot write {}: {}; free some space, or use another disk",
             file, cause);
      case SQLITE_CORRUPT:
      case SQLITE_NOTADB:
        fail(ErrorKind::Internal, "{} is damaged ({}); restore a backup, or move it away", file,
             cause);
      default:
        fail(ErrorKind::Internal, "the database refused a statement: {}", cause);
    }
  }

  Path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
  std::map<std::string, Prepared, std::less<>> statements_;
  Erasure being_prepared_ = Erasure::None;
  Erasure erased_ = Erasure::None;
};

// With a write-ahead log and a connection each, readers never wait for a writer's flush.
class Sqlite final : public Database {
 public:
  explicit Sqlite(Path file) : file_(std::move(file)) {}

  std::vector<Row> execute(std::string_view statement, std::span<const Value> parameters) override {
    auto connection = pool_.borrow();
    std::vector<Row> rows = connection->execute(statement, parameters);
    finish(std::move(connection));
    return rows;
  }

  void transact(const Work& work) override {
    std::unique_lock turn(writer_);
    auto connection = pool_.borrow();
    connection->run("BEGIN IMMEDIATE", {});
    try {
      work(*connection);
      connection->run("COMMIT", {});
    } catch (...) {
      connection->roll_back();
      throw;
    }
    turn.unlock();
    finish(std::move(connection));
  }

  // A file that is not marked was written without clearing_vfs, so it may have stray copies of any
  // row. And a server that was killed may have left erased rows in the log.
  void clear_leftovers(bool is_new) {
    try {
      if (run("PRAGMA user_version")[0][0].integer() == 0) {
        if (!is_new) rewrite();
        run("PRAGMA user_version = 1");
      }
    } catch (const Error& error) {
      log::warning("erased rows may stay in the database's file until the next start: {}",
                   error.what());
    }
    if (!is_new) flusher_.flush_now();
  }

  bool is_erasure_deferred() const { return flusher_.is_blocked(); }

 private:
  void rewrite() {
    log::info("rewriting {} once, to clear what an earlier release erased", file_.string());
    run("VACUUM");
  }

  void finish(ConnectionPool<Connection>::Borrowed connection) {
    const Erasure erasure = connection->take_erasure();
    connection.reset();
    if (erasure == Erasure::Now) flusher_.flush_now();
    if (erasure == Erasure::Soon) flusher_.flush_soon();
  }

  // The change is committed, so a failure here is only a reason to try again.
  bool empty_log(std::chrono::milliseconds timeout) try {
    const std::scoped_lock turn(writer_);
    return Connection(file_).empty_log(timeout);
  } catch (const Error& error) {
    log::debug("cannot empty the write-ahead log: {}", error.what());
    return false;
  }

  Path file_;
  std::mutex writer_;  // our own writers queue here, as SQLite would have them poll
  ConnectionPool<Connection> pool_{kMaxSqliteConnections,
                                   [this] { return std::make_unique<Connection>(file_); }};
  LogFlusher flusher_{std::bind_front(&Sqlite::empty_log, this)};
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const Path& file) {
  // Two processes that both turn the log on would not wait for each other, but fail.
  File opening(Path(file) += ".lock", File::Mode::Update, 0600);
  opening.lock();
  const bool is_new = !std::filesystem::exists(file);
  if (is_new) write_file(file, "", 0600);

  auto database = std::make_unique<Sqlite>(file);
  database->run("PRAGMA journal_mode = WAL");
  migrate(*database, {.name = file.native()});
  database->clear_leftovers(is_new);
  return database;
}

std::unique_ptr<Database> open_sqlite_as_it_is(const Path& file) {
  return std::make_unique<Sqlite>(file);
}

bool is_erasure_deferred(const Database& database) {
  const auto* sqlite = dynamic_cast<const Sqlite*>(&database);
  return sqlite != nullptr && sqlite->is_erasure_deferred();
}

void copy_sqlite(const Path& original, const Path& copy) {
  Connection(copy).fill_from(Connection(original));
}

}  // namespace paddock::store
