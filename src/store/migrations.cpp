#include "store/migrations.h"

#include <array>
#include <utility>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::store {
namespace {

// A migration's number is its place here, from 1. A released one never changes: add another. The
// number also versions the JSON in `spec` and `outcome`.
constexpr auto kMigrations = std::to_array<std::string_view>({
    R"sql(
      CREATE TABLE submissions (
        id TEXT PRIMARY KEY,
        slug TEXT NOT NULL,
        status TEXT NOT NULL,
        owner TEXT NOT NULL,
        owner_is_admin BIGINT NOT NULL,
        created_at BIGINT NOT NULL,
        spec TEXT NOT NULL,
        outcome TEXT NOT NULL
      );
      CREATE INDEX submissions_by_slug ON submissions (slug);
      CREATE INDEX submissions_by_owner ON submissions (owner, status);

      CREATE TABLE logs (
        submission_id TEXT NOT NULL REFERENCES submissions (id),
        line BIGINT NOT NULL,
        written_at BIGINT NOT NULL,
        level TEXT NOT NULL,
        entry TEXT NOT NULL,
        PRIMARY KEY (submission_id, line)
      );

      CREATE TABLE holdings (
        submission_id TEXT NOT NULL REFERENCES submissions (id),
        item TEXT NOT NULL,
        PRIMARY KEY (submission_id, item)
      );
      CREATE INDEX holdings_by_item ON holdings (item);

      CREATE TABLE jobs (
        submission_id TEXT PRIMARY KEY REFERENCES submissions (id),
        token BIGINT NOT NULL,
        attempts BIGINT NOT NULL,
        free_at BIGINT,
        hub_token TEXT NOT NULL
      );
      CREATE INDEX jobs_by_time ON jobs (free_at);

      CREATE TABLE instances (
        server_id TEXT NOT NULL,
        submission_id TEXT NOT NULL,
        url TEXT NOT NULL,
        started_at BIGINT NOT NULL,
        lease_until BIGINT NOT NULL,
        PRIMARY KEY (server_id, submission_id, url)
      );

      CREATE TABLE uploads (
        id TEXT PRIMARY KEY,
        owner TEXT NOT NULL,
        created_at BIGINT NOT NULL
      );

      CREATE TABLE alias_targets (
        name TEXT NOT NULL,
        step BIGINT NOT NULL,
        submission_id TEXT NOT NULL REFERENCES submissions (id),
        set_by TEXT NOT NULL,
        set_at BIGINT NOT NULL,
        PRIMARY KEY (name, step)
      );

      CREATE TABLE access_keys (
        id TEXT PRIMARY KEY,
        secret_sha256 TEXT NOT NULL UNIQUE,
        owner TEXT NOT NULL,
        role TEXT NOT NULL,
        label TEXT NOT NULL,
        rate_limit BIGINT,
        quota BIGINT,
        created_at BIGINT NOT NULL,
        revoked_at BIGINT
      )
    )sql",
});

}  // namespace

void migrate(Database& database) {
  database.transact([](Sql& sql) {
    sql.run("CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)");
    const int64_t applied = sql.run("SELECT COUNT(*) FROM migrations")[0][0].integer();
    if (std::cmp_greater(applied, kMigrations.size())) {
      fail(ErrorKind::Invalid,
           "the database is at version {}, and this Paddock knows only {}; upgrade Paddock",
           applied, kMigrations.size());
    }
    for (int64_t next = applied; std::cmp_less(next, kMigrations.size()); ++next) {
      for (const std::string_view statement : split(kMigrations[next], ';')) sql.run(statement);
      sql.run("INSERT INTO migrations VALUES ($1)", {next + 1});
    }
  });
}

}  // namespace paddock::store
