#pragma once

#include <memory>
#include <string>

#include "server/platform/settings/settings.h"
#include "server/store/database.h"
#include "storage/artifacts/file_store.h"

// Where an installation keeps its state: in the data folder, unless the settings say otherwise.
namespace paddock::platform {

Path database_file(const Path& data_folder);

// A file that says where the folder's database was moved to.
Path moved_mark(const Path& data_folder);

// A file that stands in a backup until it is whole.
Path unfinished_backup_mark(const Path& data_folder);

// Throws Invalid if the folder's SQLite database is no longer the installation's.
void require_not_moved(const Path& data_folder);

// Also makes the data folder. Throws Invalid rather than open a database that has been moved, or an
// unfinished backup.
std::unique_ptr<store::Database> open_database(const Path& data_folder, const Settings& settings);

// A store outside the data folder is marked as this database's on first use. Throws Invalid if it
// is another's, whose models all would look unused from here, and be removed.
std::unique_ptr<artifacts::FileStore> claim_files(const Path& data_folder, const Settings& settings,
                                                  store::Database& database);

// The database and the artifact store in words, with no password.
std::string describe_storage(const Path& data_folder, const Settings& settings);

// For artifacts::open_store and artifacts::open_file_store.
std::string artifacts_location(const Path& data_folder, const Settings& settings);
std::string files_location(const Path& data_folder, const Settings& settings);

}  // namespace paddock::platform
