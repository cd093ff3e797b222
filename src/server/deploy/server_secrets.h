#pragma once

#include "base/os/process.h"

namespace paddock::deploy {

// Keeps the admin key and the database's password from a child, which would inherit them. A value
// that the command sets itself stays.
inline Command without_server_secrets(Command command) {
  for (const char* name : {"PADDOCK_KEY", "PADDOCK_DATABASE", "PGPASSWORD"}) {
    command.environment.emplace(name, "");
  }
  return command;
}

}  // namespace paddock::deploy
