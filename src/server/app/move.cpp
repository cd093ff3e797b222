#include "server/app/move.h"

#include <map>

#include "base/strings.h"
#include "server/app/announcement.h"
#include "server/platform/storage.h"
#include "server/store/postgres/postgres_url.h"
#include "storage/artifacts/artifact_store.h"

namespace paddock::app {
namespace {

using OnStep = std::function<void(std::string_view)>;

void copy_artifacts(const Path& data_folder, const platform::Settings& target,
                    const OnStep& on_step, MoveReport& report) {
  const auto from = artifacts::open_store(platform::artifacts_location(data_folder, {}));
  const auto to = artifacts::open_store(target.artifacts);
  for (const artifacts::StoredArtifact& stored : from->list()) {
    const std::optional<artifacts::Manifest> manifest = from->find(stored.key);
    if (!manifest) {
      report.warnings.push_back(from->location(stored.key) + " is damaged, and was left out");
      continue;
    }
    if (to->find(stored.key) != manifest) {
      on_step(fmt::format("copying {} ({}, {})", manifest->recipe.source.repo,
                          manifest->recipe.profile, format_bytes(stored.bytes)));
      to->put_copy(from->location(stored.key));
      report.bytes_sent += stored.bytes;
    }
    ++report.artifacts;
  }
}

void copy_folder(const artifacts::FileStore& from, artifacts::FileStore& to,
                 std::string_view folder, const OnStep& on_step, MoveReport& report) {
  std::map<std::string, artifacts::StoredFile> there;
  for (const artifacts::StoredFile& file : to.list(folder)) there[file.name] = file;
  for (const artifacts::StoredFile& file : from.list(folder)) {
    ++report.files;
    const auto copy = there.find(file.name);
    if (copy != there.end() && copy->second.bytes == file.bytes) continue;
    const std::string path = fmt::format("{}/{}", folder, file.name);
    on_step(fmt::format("copying {} ({})", path, format_bytes(file.bytes)));
    to.copy_in(from.location(path), path);
    report.bytes_sent += file.bytes;
  }
}

}  // namespace

MoveReport move_installation(const Path& data_folder, const platform::Settings& target,
                             const OnStep& on_step) {
  if (target.database.empty() && target.artifacts.empty()) {
    fail(ErrorKind::Invalid, "say where to: give --database, --artifacts or both");
  }
  if (!std::filesystem::exists(platform::database_file(data_folder))) {
    fail(ErrorKind::NotFound, "{} holds no installation; set PADDOCK_HOME to its data folder",
         data_folder.string());
  }
  if (find_announced(data_folder)) {
    fail(ErrorKind::Invalid, "a server is running on {}; stop it first", data_folder.string());
  }

  const auto source = store::open_sqlite(platform::database_file(data_folder));
  const auto database = target.database.empty() ? nullptr : store::open_postgres(target.database);
  if (database) store::require_room_for_copy(*source, *database);
  const auto files = platform::claim_files(data_folder, target, *source);

  MoveReport report;
  // The transaction keeps any command from changing the source meanwhile.
  source->transact([&](store::Sql& sql) {
    if (!target.artifacts.empty()) {
      copy_artifacts(data_folder, target, on_step, report);
      const auto own_files = artifacts::open_file_store(platform::files_location(data_folder, {}));
      for (const std::string_view folder : {"uploads", "sources", "tokenizers"}) {
        copy_folder(*own_files, *files, folder, on_step, report);
      }
    }
    if (!database) return;
    on_step("copying the database");
    report.tables = store::copy_database(sql, *database);
    write_file(platform::moved_mark(data_folder),
               store::parse_postgres_url(target.database).shown + "\n");
  });
  return report;
}

}  // namespace paddock::app
