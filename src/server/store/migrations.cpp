#include "server/store/migrations.h"

#include "base/error.h"
#include "base/format_version.h"
#include "base/strings.h"
#include "server/store/schema.h"

namespace paddock::store {
namespace {

std::string with_text_columns(std::string_view statement, std::string_view type) {
  const bool makes_columns = statement.contains("CREATE TABLE") || statement.contains("ADD COLUMN");
  return replace_all(statement, makes_columns ? " TEXT" : "", fmt::format(" {}", type));
}

}  // namespace

int64_t known_version(Sql& sql, std::string_view name) {
  const int64_t version =
      sql.run("SELECT COALESCE(MAX(number), 0) FROM migrations")[0][0].integer();
  require_known_format(fmt::format("the database {}", name), version, schema_steps().back().version,
                       "restore a backup from before the upgrade");
  if (version > 0 && version < schema_steps().front().version) {
    fail(ErrorKind::Invalid,
         "the database {} has version {}, from before the first release; start Paddock 0.1.0 on it "
         "once, and then this one",
         name, version);
  }
  return version;
}

void migrate(Database& database, const Migration& how) {
  database.transact([&](Sql& sql) {
    sql.run("CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)");
    const int64_t version = known_version(sql, how.name);
    for (const SchemaStep& step : schema_steps()) {
      if (step.version <= version || step.version > how.up_to) continue;
      for (const std::string_view statement : split(step.statements, ';')) {
        sql.run(with_text_columns(statement, how.text_column_type));
      }
      sql.run("INSERT INTO migrations VALUES ($1)", {step.version});
    }
  });
}

}  // namespace paddock::store
