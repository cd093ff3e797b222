#pragma once

#include "base/os/files.h"

namespace paddock {

// Beside a copy of this program, the folder of all else that it needs. The program's run path names
// it too, so that no variable has to, which its children would inherit.
inline constexpr const char* kRuntimeFolder = "paddock-runtime";

// Copies this program into `folder` as "paddock", with the libraries that it has loaded, except the
// system's own. Any user may run the copy. It replaces an earlier one, even one that was cut short.
void copy_self(const Path& folder);

// Copies one more file into the runtime folder there.
void add_to_copy(const Path& folder, const Path& file, const Path& name);

}  // namespace paddock
