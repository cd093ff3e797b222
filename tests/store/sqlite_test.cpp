#include <gmock/gmock.h>

#include <sqlite3.h>

#include <random>

#include "store/database.h"
#include "support/errors.h"
#include "support/eventually.h"

namespace paddock::store {
namespace {

class SqliteTest : public testing::Test {
 protected:
  TemporaryFolder folder;
  Path file = folder.path() / "paddock.db";
  std::unique_ptr<Database> database = open_sqlite(file);

  std::string stored_bytes() const { return read_file(file) + read_file(Path(file) += "-wal"); }
};

// Another program's connection.
class OtherProgram {
 public:
  explicit OtherProgram(const Path& file) { sqlite3_open(file.c_str(), &handle_); }
  OtherProgram(const OtherProgram&) = delete;
  ~OtherProgram() { sqlite3_close(handle_); }

  void run(const std::string& script) {
    ASSERT_EQ(sqlite3_exec(handle_, script.c_str(), nullptr, nullptr, nullptr), SQLITE_OK);
  }

 private:
  sqlite3* handle_ = nullptr;
};

constexpr int kWriters = 300;

// Deleting mixed rows of uneven lengths makes SQLite move the others between pages.
std::vector<std::string> write_and_delete_notes() {
  std::vector<std::string> statements{"CREATE TABLE notes (writer BIGINT, words TEXT)",
                                      "CREATE INDEX writers ON notes (writer)"};
  std::mt19937 random(1);
  for (int i = 0; i < 3000; ++i) {
    const bool stays = random() % 3 == 0;
    std::string words;
    for (size_t count = 3 + random() % 100; count > 0; --count)
      words += stays ? "kept " : "private ";
    statements.push_back(fmt::format("INSERT INTO notes VALUES ({}, '{}')",
                                     stays ? kWriters : random() % kWriters, words));
  }
  for (int writer = 0; writer < kWriters; ++writer) {
    statements.push_back(fmt::format("DELETE FROM notes WHERE writer = {}", writer));
  }
  return statements;
}

TEST_F(SqliteTest, AFullDiskIsUnavailableAndLosesNothing) {
  database->run("CREATE TABLE notes (number BIGINT, words TEXT)");
  database->run("INSERT INTO notes VALUES (1, 'a')");
  const auto overfill = [](Sql& sql) {
    sql.run("PRAGMA max_page_count = 1");
    sql.run("INSERT INTO notes VALUES (2, $1)", {std::string(1'000'000, 'x')});
  };
  EXPECT_THAT([&] { database->transact(overfill); },
              fails_with(ErrorKind::Unavailable, "free some space"));
  EXPECT_THAT(database->texts("SELECT words FROM notes"), testing::ElementsAre("a"));
}

TEST_F(SqliteTest, IsDurableAndPrivate) {
  using std::filesystem::perms;
  EXPECT_EQ(database->run("PRAGMA journal_mode")[0][0].text(), "wal");
  EXPECT_EQ(database->run("PRAGMA synchronous")[0][0].integer(), 2);
  EXPECT_EQ(std::filesystem::status(file).permissions(), perms::owner_read | perms::owner_write);
}

TEST_F(SqliteTest, AFileThatIsNoDatabaseIsNamed) {
  write_file(folder.path() / "other.db", std::string(4096, 'x'));
  EXPECT_THAT([&] { open_sqlite(folder.path() / "other.db"); },
              fails_with(ErrorKind::Internal, "other.db is damaged"));
}

TEST_F(SqliteTest, AnErasureLeavesNoCopyInTheFileOrTheLog) {
  database->run("INSERT INTO voters (id, user_id, is_voided) VALUES ('v', 'private name', 0)");
  database->transact([](Sql& sql) {
    for (const std::string& statement : write_and_delete_notes()) sql.run(statement);
  });
  ASSERT_TRUE(stored_bytes().contains("private "));
  database->run("UPDATE voters SET user_id = NULL");
  EXPECT_FALSE(stored_bytes().contains("private "));
  EXPECT_TRUE(stored_bytes().contains("kept "));
  EXPECT_THAT(open_sqlite(file)->texts("PRAGMA integrity_check"), testing::ElementsAre("ok"));
}

TEST_F(SqliteTest, CopiesThatAnEarlierReleaseLeftAreClearedOnOpening) {
  database.reset();
  OtherProgram earlier(file);
  earlier.run("PRAGMA user_version = 0; PRAGMA secure_delete = ON; BEGIN");
  for (const std::string& statement : write_and_delete_notes()) earlier.run(statement);
  earlier.run("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)");
  ASSERT_TRUE(stored_bytes().contains("private "));
  database = open_sqlite(file);
  EXPECT_FALSE(stored_bytes().contains("private "));
}

TEST_F(SqliteTest, AnErasureDuringALongReadIsFinishedAfterIt) {
  database->run("INSERT INTO voters (id, user_id, is_voided) VALUES ('v', 'private name', 0)");
  OtherProgram backup(file);
  backup.run("BEGIN; SELECT * FROM voters");
  database->transact([](Sql& sql) { sql.run("UPDATE voters SET user_id = NULL"); });
  EXPECT_TRUE(stored_bytes().contains("private name"));
  backup.run("COMMIT");
  EXPECT_TRUE(eventually([&] { return !stored_bytes().contains("private name"); }));
}

TEST_F(SqliteTest, AFileThatWasGivenAutoVacuumStaysWhole) {
  database->transact([](Sql& sql) {
    for (const std::string& statement : write_and_delete_notes()) sql.run(statement);
  });
  OtherProgram(file).run("PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
  database->run("DELETE FROM notes WHERE rowid % 7 > 0");
  database->run("PRAGMA wal_checkpoint(TRUNCATE)");
  EXPECT_THAT(open_sqlite(file)->texts("PRAGMA integrity_check"), testing::ElementsAre("ok"));
}

}  // namespace
}  // namespace paddock::store
