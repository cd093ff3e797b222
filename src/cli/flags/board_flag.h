#pragma once

#include <string>

#include "cli/command.h"

namespace paddock::cli {

// For the commands that read a server's votes.
inline Argument board_argument(std::string& board) {
  return {.names = "--board",
          .target = &board,
          .help = "Whose votes: people's, or those of `battle --auto`",
          .choices = {"people", "auto"}};
}

}  // namespace paddock::cli
