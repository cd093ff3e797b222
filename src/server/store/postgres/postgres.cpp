#include <atomic>
#include <mutex>

#include "base/log.h"
#include "base/strings.h"
#include "server/store/connection_pool.h"
#include "server/store/migrations.h"
#include "server/store/postgres/postgres_connection.h"

namespace paddock::store {
namespace {

constexpr size_t kMaxPostgresConnections = 16;
constexpr int kMaxTries = 5;

// Calls wait out this much of an outage, which covers a restart. Past it they fail at once.
constexpr Seconds kTimeout{5};
constexpr Seconds kPause{0.05};

// The number spells "paddock".
constexpr std::string_view kTakeTurn = "SELECT pg_advisory_xact_lock(31632281201238891);";

// Differs after a restart, a crash or a failover, when a transaction's id may be given out again.
constexpr std::string_view kServerRun =
    "concat(extract(epoch FROM pg_postmaster_start_time()), ' ',"
    " extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()))";

struct Transaction {
  std::string id;
  std::string server_run;
};

Transaction begin(PostgresConnection& connection, std::string_view first) {
  const Row row =
      connection.begin(fmt::format("{} SELECT pg_current_xact_id(), {}", first, kServerRun))[0];
  return {row[0].text(), row[1].text()};
}

[[noreturn]] void fail_in_doubt(const Error& cause) {
  fail(ErrorKind::Unavailable,
       "the last change may or may not have been saved, so look before repeating it: {}",
       cause.what());
}

class Postgres final : public Database {
 public:
  explicit Postgres(PostgresUrl url) : url_(std::move(url)) {}

  std::vector<Row> execute(std::string_view statement, std::span<const Value> parameters) override {
    for (int tries = 1;; ++tries) {
      const auto connection = pool_.borrow();
      try {
        return connection->execute(statement, parameters);
      } catch (const RolledBack&) {
        if (tries == kMaxTries) throw;
      } catch (const ConnectionLost& lost) {
        if (!trim(statement).starts_with("SELECT")) fail_in_doubt(lost);
        if (tries == kMaxTries) throw;
      }
    }
  }

  void transact(const Work& work) override {
    const std::scoped_lock turn(writer_);
    repeat_until_committed(work, kTakeTurn);
  }

  void transact_in_parallel(const Work& work) override { repeat_until_committed(work, ""); }

 private:
  void repeat_until_committed(const Work& work, std::string_view first) {
    for (int tries = 1;; ++tries) {
      try {
        return attempt(work, first);
      } catch (const RolledBack& error) {
        if (tries == kMaxTries) throw;
        log::debug("running a transaction again: {}", error.what());
      }
    }
  }

  // Throws RolledBack if the transaction certainly had no effect, and may succeed if it is retried.
  void attempt(const Work& work, std::string_view first) {
    auto connection = pool_.borrow();
    std::optional<Transaction> committing;
    try {
      const Transaction transaction = begin(*connection, first);
      work(*connection);
      committing = transaction;
      connection->commit();
    } catch (const ConnectionLost& lost) {
      connection.reset();
      if (!committing || !was_committed(*committing, lost)) throw RolledBack(lost.what());
    } catch (...) {
      connection->roll_back();
      throw;
    }
  }

  // Asks the server about a commit whose answer was lost.
  bool was_committed(const Transaction& transaction, const ConnectionLost& lost) {
    const std::string question =
        fmt::format("SELECT pg_xact_status(CAST($1 AS xid8)), {}", kServerRun);
    try {
      for (const Stopwatch waited; waited.elapsed() < kTimeout; sleep_for(kPause, {})) {
        const Row answer = run(question, {transaction.id})[0];
        if (answer[0] == Value("aborted")) return false;
        if (answer[1].text() != transaction.server_run) break;
        if (answer[0] == Value("committed")) return true;
      }
    } catch (const Error& error) {
      log::debug("cannot learn what became of a commit: {}", error.what());
    }
    fail_in_doubt(lost);
  }

  std::unique_ptr<PostgresConnection> connect() {
    for (;; sleep_for(kPause, {})) {
      try {
        auto connection = std::make_unique<PostgresConnection>(url_);
        waits_until_ = kNoOutage;
        return connection;
      } catch (const ConnectionLost&) {
        const Time now = system_clock().now();
        Time until_now = kNoOutage;
        waits_until_.compare_exchange_strong(until_now, after(now, kTimeout));
        if (now >= waits_until_.load()) throw;
      }
    }
  }

  static constexpr Time kNoOutage = Time::max();

  const PostgresUrl url_;
  std::atomic<Time> waits_until_{};  // nobody waits for a server that has never answered
  std::mutex writer_;                // our own writers queue here, and hold no connection meanwhile
  ConnectionPool<PostgresConnection> pool_{kMaxPostgresConnections, [this] { return connect(); }};
};

}  // namespace

std::unique_ptr<Database> open_postgres(std::string_view url) {
  const PostgresUrl parsed = parse_postgres_url(url);
  std::unique_ptr<Database> database = std::make_unique<Postgres>(parsed);
  // Text then sorts by its bytes, as in SQLite, whatever the server's locale.
  migrate(*database, {.name = parsed.shown, .text_column_type = R"(TEXT COLLATE "C")"});
  return database;
}

}  // namespace paddock::store
