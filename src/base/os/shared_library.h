#pragma once

#include "base/os/files.h"

namespace paddock {

// Where this program lies, or lay before a rebuild replaced it.
Path program_folder();

// Loads a shared library for the rest of the process's life, and finds a symbol in it. Throws
// Unavailable with the loader's reason, such as a missing driver.
void* load_symbol(const Path& library, const char* name);

}  // namespace paddock
