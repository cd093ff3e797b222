#include "base/os/signals.h"
#include "cli/commands.h"

int main(int count, char** words) {
  using namespace paddock::cli;
  paddock::prepare_process();
  return run_command_line(all_commands(), {words + 1, words + count});
}
