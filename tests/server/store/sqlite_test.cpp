#include <gmock/gmock.h>

#include <sqlite3.h>

#include <random>

#include "server/store/database.h"
#include "server/store/private_columns.h"
#include "server/store/sqlite/sqlite.h"
#include "server/store/sqlite/sqlite_vfs.h"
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
  EXPECT_TRUE(is_erasure_deferred(*database));
  backup.run("COMMIT");
  EXPECT_TRUE(eventually([&] { return !is_erasure_deferred(*database); }));
  EXPECT_TRUE(eventually([&] { return !stored_bytes().contains("private name"); }));
}

TEST_F(SqliteTest, ThePrivateColumnsAreThoseOfTheSchema) {
  std::vector<std::string> listed;
  listed.reserve(kPrivateColumns.size());
  for (const PrivateColumn& each : kPrivateColumns) {
    listed.push_back(fmt::format("{}.{}", each.table, each.column));
  }
  EXPECT_THAT(database->texts(R"sql(
    SELECT t.name || '.' || c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
    WHERE t.type = 'table' AND (c.type = 'TEXT' OR c.name = 'forgotten_at') AND (
      c.name IN ('developer', 'texts', 'reply', 'edit', 'rater', 'forgotten_at')
      OR c.name LIKE '%user_id' OR c.name LIKE '%secret' OR c.name LIKE '%token'))sql"),
              testing::UnorderedElementsAreArray(listed));
}

// As a partial checkpoint writes it: the header in the file says nothing of auto-vacuum yet.
TEST_F(SqliteTest, APointerMapIsWrittenAsItIs) {
  constexpr int kPageSize = 4096;
  database->run("PRAGMA wal_checkpoint(TRUNCATE)");
  sqlite3* handle = nullptr;
  sqlite3_open_v2(file.c_str(), &handle, SQLITE_OPEN_READWRITE, clearing_vfs());
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> closing(handle, sqlite3_close);
  sqlite3_file* opened = nullptr;
  ASSERT_EQ(
      sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&opened)),
      SQLITE_OK);
  const auto survives = [&](int64_t page_number, int first_parent, int other_parent) {
    std::string page;
    for (int parent = first_parent; page.size() < kPageSize; parent = other_parent) {
      page += '\5';
      for (const int shift : {24, 16, 8, 0}) page += static_cast<char>(parent >> shift);
    }
    page.resize(kPageSize);
    opened->pMethods->xWrite(opened, page.data(), kPageSize, (page_number - 1) * kPageSize);
    return read_file(file).substr((page_number - 1) * kPageSize) == page;
  };
  EXPECT_TRUE(survives(822, 30, 30));
  EXPECT_TRUE(survives(822, 1, 0xF0000));   // whose entries also read as a b-tree page's header
  EXPECT_TRUE(survives(823, 30, 30));       // where a file with reserved bytes may have a map
  EXPECT_FALSE(survives(823, 1, 0xF0000));  // so it is the place that saved it above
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
