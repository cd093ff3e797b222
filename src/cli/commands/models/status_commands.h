#pragma once

#include <string_view>

#include "cli/console.h"

namespace paddock::cli {

// Posts `action`, such as "deactivate", for the submission that a user named, and prints its
// status.
void change_status(Console& console, std::string_view name, std::string_view action);

}  // namespace paddock::cli
