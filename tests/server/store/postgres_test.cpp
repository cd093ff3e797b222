#include <gmock/gmock.h>

#include <latch>
#include <thread>

#include "server/store/database_copy.h"
#include "support/databases.h"
#include "support/errors.h"

namespace paddock::store {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(PostgresUrl, IsShownWithoutItsPassword) {
  for (const char* text :
       {"postgresql://ada:s%40cret@db:5432/app", "postgres://db:5432/app?password=scret"}) {
    EXPECT_EQ(parse_postgres_url(text).shown, "postgresql://db:5432/app");
    EXPECT_TRUE(parse_postgres_url(text).has_password);
  }
}

TEST(PostgresUrl, OneThatIsMalformedIsNotQuoted) {
  for (const char* text : {"postgresql://ada:s@cret@db/app", "postgresql://ada:s/cret@db/app",
                           "postgresql://ada:s%cret@db/app", "postgresql://ada:scret@db/app?x=1",
                           "mysql://ada:scret@db/app", "password=scret", ""}) {
    EXPECT_THAT([&] { parse_postgres_url(text); },
                testing::ThrowsMessage<Error>(Not(HasSubstr("cret"))))
        << text;
  }
}

// These exist only where there is a server to run them on.
class OnPostgres : public testing::TestWithParam<bool> {
 protected:
  OnPostgres() {
    database->run("CREATE TABLE notes (number BIGINT PRIMARY KEY, words TEXT)");
    database->run("INSERT INTO notes VALUES (1, ''), (2, '')");
  }

  std::vector<std::string> words() {
    return database->texts("SELECT words FROM notes ORDER BY number");
  }

  void end_session_of(Sql& sql) const {
    const Value process = sql.run("SELECT pg_backend_pid()")[0][0];
    PostgresConnection(parse_postgres_url(*test_postgres()))
        .run("SELECT pg_terminate_backend(CAST($1 AS INTEGER), 30000)", {process});
  }

  // The first change to `notes` ends its own session as it commits.
  void break_the_first_commit() {
    database->run("CREATE SEQUENCE commits");
    database->run(
        "CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " IF nextval('commits') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid());"
        " PERFORM pg_sleep(30); END IF; RETURN NULL; END $$");
    database->run(
        "CREATE CONSTRAINT TRIGGER hang_up AFTER UPDATE ON notes INITIALLY DEFERRED"
        " FOR EACH ROW EXECUTE FUNCTION hang_up()");
  }

  static void mark(Sql& sql, int number) {
    sql.run("UPDATE notes SET words = words || 'x' WHERE number = $1", {number});
  }

  TemporaryFolder folder;
  std::unique_ptr<Database> database = open_test_database(folder.path());
};

INSTANTIATE_TEST_SUITE_P(Real, OnPostgres,
                         testing::ValuesIn(std::vector(test_postgres() ? 1 : 0, true)));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OnPostgres);

TEST_P(OnPostgres, ADeadlocksVictimIsRunAgain) {
  std::latch both_hold_one(2);
  std::atomic<int> runs = 0;
  const auto cross = [&](int first, int second) {
    database->transact_in_parallel([&](Sql& sql) {
      mark(sql, first);
      if (++runs <= 2) both_hold_one.arrive_and_wait();
      mark(sql, second);
    });
  };
  std::jthread other(cross, 1, 2);
  cross(2, 1);
  other.join();
  EXPECT_GE(runs, 3);
  EXPECT_THAT(words(), ElementsAre("xx", "xx"));
}

TEST_P(OnPostgres, AConnectionThatClosedWhileIdleIsNotUsed) {
  end_session_of(*database);
  mark(*database, 1);
  EXPECT_THAT(words(), ElementsAre("x", ""));
}

TEST_P(OnPostgres, ATransactionThatLosesItsConnectionTakesEffectOnce) {
  int runs = 0;
  database->transact([&](Sql& sql) {
    mark(sql, 1);
    if (++runs == 1) end_session_of(sql);
    mark(sql, 2);
  });
  EXPECT_THAT(words(), ElementsAre("x", "x"));
}

TEST_P(OnPostgres, ACommitThatBrokeOffIsFoundUndoneAndRunAgain) {
  break_the_first_commit();
  int runs = 0;
  database->transact([&](Sql& sql) {
    ++runs;
    mark(sql, 1);
  });
  EXPECT_EQ(runs, 2);
  EXPECT_THAT(words(), ElementsAre("x", ""));
}

TEST_P(OnPostgres, ALoneChangeThatBrokeOffIsNotRepeatedButSaidToBeInDoubt) {
  break_the_first_commit();
  EXPECT_THAT([&] { mark(*database, 1); }, fails_with(ErrorKind::Unavailable, "may or may not"));
  EXPECT_THAT(words(), ElementsAre("", ""));
}

TEST_P(OnPostgres, EveryStatementHasOurSettingsThoughTheSessionHasLostThem) {
  const auto settings = [](Sql& sql) {
    return sql.texts(
        "SELECT concat_ws(' ', current_setting('lock_timeout'),"
        " current_setting('transaction_isolation'))");
  };
  database->run("RESET ALL");
  database->run("SET default_transaction_isolation = 'serializable'");
  EXPECT_THAT(settings(*database), ElementsAre("30s read committed"));
  database->transact(
      [&](Sql& sql) { EXPECT_THAT(settings(sql), ElementsAre("30s read committed")); });
}

TEST_P(OnPostgres, ALoneStatementThatFailsLeavesItsConnectionUsable) {
  const auto process = [&] { return database->run("SELECT pg_backend_pid()"); };
  const auto before = process();
  EXPECT_THAT([&] { database->run("INSERT INTO notes VALUES (1, '')"); },
              fails_with(ErrorKind::Internal, "duplicate key"));
  EXPECT_EQ(process(), before);
}

TEST_P(OnPostgres, ASwallowedErrorDoesNotPassForACommit) {
  const auto work = [](Sql& sql) {
    EXPECT_THROW(sql.run("INSERT INTO notes VALUES (1, '')"), Error);
  };
  EXPECT_THAT([&] { database->transact(work); }, fails_with(ErrorKind::Internal, "went on after"));
}

TEST_P(OnPostgres, ACopyTakesTablesItHasNeverHeardOfAndIsChecked) {
  const TemporaryFolder fresh;
  const auto source = open_sqlite(fresh.path() / "paddock.db");
  const auto target = open_test_database(fresh.path());
  for (Database* each : {source.get(), target.get()}) {
    each->run("CREATE TABLE parents (id BIGINT PRIMARY KEY, share DOUBLE PRECISION)");
    each->run("CREATE TABLE children (parent BIGINT REFERENCES parents (id), age BIGINT)");
  }
  source->transact([](Sql& sql) {
    for (int id = 0; id < 450; ++id) sql.run("INSERT INTO parents VALUES ($1, $2)", {id, id / 7.0});
    sql.run("INSERT INTO children VALUES (449, 1.5)");
  });
  EXPECT_THAT([&] { copy_database(*source, *target); },
              fails_with(ErrorKind::Internal, "children reads back"));
  EXPECT_FALSE(target->finds("SELECT 1 FROM parents"));

  source->run("UPDATE children SET age = NULL");
  const std::vector<TableSummary> copied = copy_database(*source, *target);
  const char* all = "SELECT * FROM parents LEFT JOIN children ON parent = id ORDER BY id";
  EXPECT_EQ(target->run(all), source->run(all));
  EXPECT_EQ(copy_database(*source, *target), copied);

  target->run("UPDATE children SET age = 2");
  EXPECT_THAT([&] { copy_database(*source, *target); }, fails_with(ErrorKind::Invalid, "in use"));
}

}  // namespace
}  // namespace paddock::store
