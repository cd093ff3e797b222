#include "store/database.h"

#include <gmock/gmock.h>

#include <thread>

#include "support/errors.h"

namespace paddock::store {
namespace {

class DatabaseTest : public testing::Test {
 protected:
  DatabaseTest() { database->run("CREATE TABLE notes (number BIGINT, words TEXT)"); }

  int64_t count() const { return database->run("SELECT COUNT(*) FROM notes")[0][0].integer(); }

  TemporaryFolder folder;
  Path file = folder.path() / "paddock.db";
  std::unique_ptr<Database> database = open_sqlite(file);
};

TEST_F(DatabaseTest, ParametersStayDataAndBindByNumber) {
  const std::string words = "'); DROP TABLE notes; -- é";
  database->run("INSERT INTO notes (words, number) VALUES ($2, $1)", {int64_t{1} << 40U, words});
  const Row row = database->run("SELECT number, words, NULL, 0.5 FROM notes").at(0);
  EXPECT_EQ(row[0].integer(), int64_t{1} << 40U);
  EXPECT_EQ(row[1].text(), words);
  EXPECT_TRUE(row[2].is_null());
  EXPECT_EQ(row[3].real(), 0.5);
}

TEST_F(DatabaseTest, ATransactionThatThrowsLeavesNothing) {
  const auto work = [](Sql& sql) {
    sql.run("INSERT INTO notes VALUES (1, 'a')");
    fail(ErrorKind::Invalid, "second thoughts");
  };
  EXPECT_THAT([&] { database->transact(work); }, fails_with(ErrorKind::Invalid, "second thoughts"));
  EXPECT_EQ(count(), 0);
}

TEST_F(DatabaseTest, AReaderNeitherWaitsForNorSeesAnOpenTransaction) {
  database->transact([&](Sql& sql) {
    sql.run("INSERT INTO notes VALUES (1, 'a')");
    std::jthread([&] { EXPECT_EQ(count(), 0); }).join();
  });
  EXPECT_EQ(count(), 1);
}

TEST_F(DatabaseTest, ServersThatShareItLoseNoUpdate) {
  database->run("INSERT INTO notes VALUES (0, '')");
  const auto other = open_sqlite(file);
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

TEST_F(DatabaseTest, AFullDiskIsUnavailableAndLosesNothing) {
  database->run("INSERT INTO notes VALUES (1, 'a')");
  const auto overfill = [](Sql& sql) {
    sql.run("PRAGMA max_page_count = 1");
    sql.run("INSERT INTO notes VALUES (2, $1)", {std::string(1'000'000, 'x')});
  };
  EXPECT_THAT([&] { database->transact(overfill); },
              fails_with(ErrorKind::Unavailable, "free some space"));
  EXPECT_EQ(count(), 1);
}

TEST_F(DatabaseTest, IsDurableAndPrivate) {
  using std::filesystem::perms;
  EXPECT_EQ(database->run("PRAGMA journal_mode")[0][0].text(), "wal");
  EXPECT_EQ(database->run("PRAGMA synchronous")[0][0].integer(), 2);
  EXPECT_EQ(std::filesystem::status(file).permissions(), perms::owner_read | perms::owner_write);
}

TEST_F(DatabaseTest, OneFromALaterVersionIsRefused) {
  database->run("INSERT INTO migrations VALUES (1000)");
  EXPECT_THAT([&] { open_sqlite(file); }, fails_with(ErrorKind::Invalid, "upgrade Paddock"));
}

TEST_F(DatabaseTest, AFileThatIsNoDatabaseIsNamed) {
  write_file(folder.path() / "other.db", std::string(4096, 'x'));
  EXPECT_THAT([&] { open_sqlite(folder.path() / "other.db"); },
              fails_with(ErrorKind::Internal, "other.db is damaged"));
}

}  // namespace
}  // namespace paddock::store
