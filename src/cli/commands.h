#pragma once

#include "cli/command.h"

// Each is defined in the file of its name, and listed in main.cpp.
namespace paddock::cli {

// Models on a server.

// Tools that work alone.

}  // namespace paddock::cli
