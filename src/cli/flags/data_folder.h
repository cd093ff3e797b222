#pragma once

#include "base/os/files.h"

namespace paddock::cli {

// PADDOCK_HOME, or else "paddock" in the XDG data directory. It need not exist yet.
Path data_folder();

}  // namespace paddock::cli
