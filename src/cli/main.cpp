#include "base/signals.h"
#include "cli/commands.h"

int main(int count, char** words) {
  using namespace paddock::cli;
  paddock::prepare_process();
  const std::vector<CommandGroup> groups = {
      {"Models",
       {
           // one a line
           serve_command(),
       }},
      {"Tools that work alone",
       {
           // one a line
       }},
  };
  return run_command_line(groups, {words + 1, words + count});
}
