#include "cli/flags/data_folder.h"

#include "base/error.h"
#include "base/os/machine.h"

namespace paddock::cli {

Path data_folder() {
  if (const auto home = environment_variable("PADDOCK_HOME"))
    return std::filesystem::absolute(*home);
  if (const auto data = environment_variable("XDG_DATA_HOME"); data && data->starts_with('/')) {
    return Path(*data) / "paddock";
  }
  if (const auto home = environment_variable("HOME")) return Path(*home) / ".local/share/paddock";
  fail(ErrorKind::Invalid, "there is no home folder; set PADDOCK_HOME to where the data should go");
}

}  // namespace paddock::cli
