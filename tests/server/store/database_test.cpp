// What both databases must do: see support/databases.h for which one this runs on.
#include "server/store/database.h"

#include <gmock/gmock.h>

#include <thread>

#include "support/databases.h"
#include "support/errors.h"

namespace paddock::store {
namespace {

class DatabaseContract : public testing::Test {
 protected:
  DatabaseContract() { database->run("CREATE TABLE notes (number BIGINT, words TEXT)"); }

  int64_t count() const { return database->run("SELECT COUNT(*) FROM notes")[0][0].integer(); }

  TemporaryFolder folder;
  std::unique_ptr<Database> database = open_test_database(folder.path());
};

TEST_F(DatabaseContract, ParametersStayDataAndBindByNumber) {
  const std::string words = "'); DROP TABLE notes; -- é";
  database->run("INSERT INTO notes (words, number) VALUES ($2, $1)", {int64_t{1} << 40U, words});
  const Row row = database->run("SELECT number, words, NULL, 0.5 FROM notes").at(0);
  EXPECT_EQ(row[0].integer(), int64_t{1} << 40U);
  EXPECT_EQ(row[1].text(), words);
  EXPECT_TRUE(row[2].is_null());
  EXPECT_EQ(row[3].real(), 0.5);
}

TEST_F(DatabaseContract, ATransactionThatThrowsLeavesNothing) {
  const auto work = [](Sql& sql) {
    sql.run("INSERT INTO notes VALUES (1, 'a')");
    fail(ErrorKind::Invalid, "second thoughts");
  };
  EXPECT_THAT([&] { database->transact(work); }, fails_with(ErrorKind::Invalid, "second thoughts"));
  EXPECT_EQ(count(), 0);
}

TEST_F(DatabaseContract, AReaderNeitherWaitsForNorSeesAnOpenTransaction) {
  database->transact([&](Sql& sql) {
    sql.run("INSERT INTO notes VALUES (1, 'a')");
    std::jthread([&] { EXPECT_EQ(count(), 0); }).join();
  });
  EXPECT_EQ(count(), 1);
}

TEST_F(DatabaseContract, ServersThatShareItLoseNoUpdate) {
  database->run("INSERT INTO notes VALUES (0, '')");
  const auto other = open_test_database(folder.path());
  std::vector<std::jthread> writers;
  writers.reserve(20);
  for (int i = 0; i < 20; ++i) {
    writers.emplace_back([shared = (i % 2 == 0 ? database : other).get()] {
      shared->transact([](Sql& sql) {
        const int64_t number = sql.run("SELECT number FROM notes")[0][0].integer();
        sql.run("UPDATE notes SET number = $1", {number + 1});
      });
    });
  }
  writers.clear();
  EXPECT_EQ(database->run("SELECT number FROM notes")[0][0].integer(), 20);
}

TEST_F(DatabaseContract, OneFromALaterVersionIsRefused) {
  database->run("INSERT INTO migrations VALUES (1000)");
  EXPECT_THAT([&] { open_test_database(folder.path()); },
              fails_with(ErrorKind::Invalid, "upgrade Paddock"));
}

TEST_F(DatabaseContract, OneFromBeforeTheFirstReleaseIsRefusedWithTheWayOut) {
  database->run("DELETE FROM migrations");
  database->run("INSERT INTO migrations VALUES (9)");
  EXPECT_THAT([&] { open_test_database(folder.path()); },
              fails_with(ErrorKind::Invalid, "start Paddock 0.1.0 on it once"));
}

TEST_F(DatabaseContract, ValuesComeBackExactlyAndWithTheirTypes) {
  database->run("CREATE TABLE kinds (whole BIGINT, part DOUBLE PRECISION, words TEXT)");
  for (const Row& row : {Row{std::numeric_limits<int64_t>::min(), 0.1 + 0.2, ""},
                         Row{std::numeric_limits<int64_t>::max(), 2.0, "007"},
                         Row{0, -1e-300, std::string(1'000'000, '\\')}, Row(3)}) {
    database->execute("INSERT INTO kinds VALUES ($1, $2, $3)", row);
    EXPECT_TRUE(database->run("DELETE FROM kinds RETURNING whole, part, words") ==
                std::vector<Row>{row});
  }
}

TEST_F(DatabaseContract, SumsAndTruthsAreIntegersAndMeansAreNot) {
  database->run("INSERT INTO notes VALUES (1, 'a'), (3, 'b')");
  EXPECT_EQ(database->run("SELECT SUM(number), AVG(number), COUNT(*) > 1 FROM notes").at(0),
            (Row{4, 2.0, 1}));
}

TEST_F(DatabaseContract, BytesThatAreNoTextNeitherFailNorCutAValueShort) {
  const std::string bytes("a\0b\xFF", 4);
  database->run("INSERT INTO notes VALUES (1, $1)", {bytes});
  EXPECT_THAT(database->texts("SELECT words FROM notes WHERE words = $1", {bytes}),
              testing::ElementsAre("a\uFFFDb\uFFFD"));
}

TEST_F(DatabaseContract, TextSortsByItsBytes) {
  for (const char* name : {"b", "a_z", "B", "aa"}) {
    database->run("INSERT INTO leases VALUES ($1, '', 0)", {name});
  }
  EXPECT_THAT(database->texts("SELECT name FROM leases ORDER BY name"),
              testing::ElementsAre("B", "a_z", "aa", "b"));
}

TEST_F(DatabaseContract, AFailedStatementUndoesItsTransactionAndSpoilsNoOther) {
  const auto work = [](Sql& sql) {
    sql.run("INSERT INTO notes VALUES (1, 'a')");
    sql.run("INSERT INTO migrations VALUES (10)");
  };
  EXPECT_THAT([&] { database->transact(work); }, fails_with(ErrorKind::Internal, "refused"));
  EXPECT_EQ(count(), 0);
}

TEST_F(DatabaseContract, MoreCallersThanConnectionsAllGetTheirTurn) {
  database->run("INSERT INTO notes VALUES (0, '')");
  std::vector<std::jthread> writers(40);
  for (std::jthread& writer : writers) {
    writer = std::jthread([&] {
      database->transact_in_parallel(
          [](Sql& sql) { sql.run("UPDATE notes SET number = number + 1"); });
    });
  }
  writers.clear();
  EXPECT_EQ(database->run("SELECT number FROM notes")[0][0].integer(), 40);
}

TEST_F(DatabaseContract, ServersThatStartTogetherMigrateItOnce) {
  const TemporaryFolder fresh;
  if (test_postgres()) postgres_url_for(fresh.path());
  std::vector<std::jthread> servers(4);
  for (std::jthread& server : servers) {
    server = std::jthread([&] { EXPECT_NO_THROW(open_test_database(fresh.path())); });
  }
}

}  // namespace
}  // namespace paddock::store
