#pragma once

#include <memory>

#include "server/store/database.h"

// SQLite beyond `open_sqlite`.
namespace paddock::store {

// Opens a file that exists, and applies no migration, so that a copy stays at its version.
std::unique_ptr<Database> open_sqlite_as_it_is(const Path& file);

// Whether erased rows are still in SQLite's files, because a long read is in the way.
bool is_erasure_deferred(const Database& database);

// Fills the empty file `copy` with one moment of `original`, whose writers do not wait meanwhile.
void copy_sqlite(const Path& original, const Path& copy);

}  // namespace paddock::store
