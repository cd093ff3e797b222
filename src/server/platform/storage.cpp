#include "server/platform/storage.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "server/store/installation.h"
#include "server/store/postgres/postgres_url.h"
#include "storage/artifacts/local_copy.h"

namespace paddock::platform {

Path database_file(const Path& data_folder) { return data_folder / "paddock.db"; }

Path moved_mark(const Path& data_folder) { return data_folder / "paddock.db.moved"; }

Path unfinished_backup_mark(const Path& data_folder) { return data_folder / "backup.unfinished"; }

void require_not_moved(const Path& data_folder) {
  if (std::error_code unreadable; std::filesystem::exists(moved_mark(data_folder), unreadable)) {
    fail(ErrorKind::Invalid,
         "this installation has moved to {}; set PADDOCK_DATABASE, or remove {} to go back to how "
         "it was before",
         trim(read_file(moved_mark(data_folder))), moved_mark(data_folder).string());
  }
}

std::unique_ptr<store::Database> open_database(const Path& data_folder, const Settings& settings) {
  // The folder holds private models and hub tokens, so a new one is closed to other users.
  if (std::error_code unreadable; !std::filesystem::exists(data_folder, unreadable)) {
    make_folder(data_folder);
    std::filesystem::permissions(data_folder, std::filesystem::perms::owner_all);
  }
  if (std::error_code unreadable;
      std::filesystem::exists(unfinished_backup_mark(data_folder), unreadable)) {
    fail(ErrorKind::Invalid, "{} is a backup that was never finished; restore another one",
         data_folder.string());
  }
  if (!settings.database.empty()) return store::open_postgres(settings.database);
  require_not_moved(data_folder);
  return store::open_sqlite(database_file(data_folder));
}

std::unique_ptr<artifacts::FileStore> claim_files(const Path& data_folder, const Settings& settings,
                                                  store::Database& database) {
  constexpr std::string_view kMarks = "installation";
  auto files = artifacts::open_file_store(files_location(data_folder, settings));
  if (settings.artifacts.empty()) return files;

  const std::string id = store::installation_id(database);
  const std::vector<artifacts::StoredFile> marks = files->list(kMarks);
  if (std::ranges::contains(marks, id, &artifacts::StoredFile::name)) return files;
  if (std::ranges::any_of(marks, [](const auto& mark) { return !mark.name.starts_with('.'); })) {
    fail(ErrorKind::Invalid,
         "{} belongs to an installation with another database; name that database, or another "
         "prefix, or delete {} if that installation is gone",
         settings.artifacts, files->location(kMarks));
  }
  const TemporaryFolder scratch(data_folder);
  write_file(scratch.path() / id, "");
  files->move_in(scratch.path() / id, fmt::format("{}/{}", kMarks, id));
  return files;
}

std::string describe_storage(const Path& data_folder, const Settings& settings) {
  const auto spelt = [](const std::string& place) {
    const Path path =
        artifacts::is_s3(place) ? Path(place) : std::filesystem::weakly_canonical(place);
    return (path / "").parent_path().string();
  };
  return fmt::format("{} and {}",
                     settings.database.empty() ? spelt(database_file(data_folder))
                                               : store::parse_postgres_url(settings.database).shown,
                     spelt(artifacts_location(data_folder, settings)));
}

std::string artifacts_location(const Path& data_folder, const Settings& settings) {
  return settings.artifacts.empty() ? (data_folder / "artifacts").string() : settings.artifacts;
}

std::string files_location(const Path& data_folder, const Settings& settings) {
  return settings.artifacts.empty() ? data_folder.string() : settings.artifacts;
}

}  // namespace paddock::platform
