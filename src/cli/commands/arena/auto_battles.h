#pragma once

#include <optional>
#include <string>

#include "base/os/files.h"
#include "cli/console.h"

namespace paddock::cli {

// `paddock battle --auto`. One of the three voters must be named.
struct AutoBattles {
  std::optional<int> count;
  std::optional<Path> conversations;

  std::optional<std::string> reward_model;
  std::optional<std::string> judge;  // a submission
  std::optional<std::string> endpoint;
  std::string endpoint_model;
};

// The model votes from this process, so the server opens no weights and calls no new address.
void run_auto_battles(Console& console, const AutoBattles& options);

}  // namespace paddock::cli
