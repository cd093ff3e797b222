#pragma once

namespace paddock::store {

// The name of a VFS that is SQLite's own, but clears the unused middle of each page on its way
// into the database file. `secure_delete` clears a row only where it last stood: when SQLite moves
// rows between pages, it leaves copies there, and only a VACUUM of the whole file removes them.
const char* clearing_vfs();

}  // namespace paddock::store
