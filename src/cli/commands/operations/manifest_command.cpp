#include <nlohmann/json.hpp>

#include <memory>

#include "base/formats/yaml.h"
#include "base/strings.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"

namespace paddock::cli {
namespace {

void print_manifest(const std::string& name, Console& console) {
  const ApiClient client;
  const std::string id = client.find_id(name);
  const Json list = client.get(model_path(id, "manifest"));
  if (console.json) return console.print_json(list);
  for (const Json& object : list.at("items")) {
    console.out.line("---");
    const std::string document = dump_yaml(object);
    for (const std::string_view line : split(trim(document), '\n')) console.out.line(line);
  }
}

}  // namespace

Command manifest_command() {
  auto id = std::make_shared<std::string>();
  return {
      .name = "manifest",
      .summary = "Print the Kubernetes objects that a submission runs as, without secrets",
      .examples = {"manifest ID"},
      .arguments = {id_argument(*id)},
      .run = [id](Console& console) { print_manifest(*id, console); },
  };
}

}  // namespace paddock::cli
