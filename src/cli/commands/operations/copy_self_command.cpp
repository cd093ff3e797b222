#include <nlohmann/json.hpp>

#include <memory>

#include "base/net/ca_bundle.h"
#include "base/os/self_copy.h"
#include "cli/commands.h"

namespace paddock::cli {
namespace {

void copy_into(const Path& folder, Console& console) {
  copy_self(folder);
  if (const auto bundle = http::find_ca_bundle()) add_to_copy(folder, *bundle, http::kCopiedBundle);
  const std::string program = folder / "paddock";
  if (console.json) return console.print_json({{"program", program}});
  console.out.line("Copied to " + program);
}

}  // namespace

Command copy_self_command() {
  auto folder = std::make_shared<std::string>();
  return {
      .name = "copy-self",
      .summary = "Copy this program with its libraries, to run in another container image",
      .examples = {"copy-self /opt/paddock-worker"},
      .arguments = {{.names = "DIR",
                     .target = folder.get(),
                     .help = "The folder to copy it into",
                     .required = true}},
      .run = [folder](Console& console) { copy_into(*folder, console); },
  };
}

}  // namespace paddock::cli
