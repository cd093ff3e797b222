#include <memory>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"

namespace paddock::cli {
namespace {

void print_champion(Console& console, const Json& champion) {
  if (console.json) return console.print_json(champion);
  const std::string id = text_at(champion, "submission_id");
  console.out.write(id.empty() ? "No champion" : id, Style::Bold);
  console.out.line(": " + text_at(champion, "reason"));
}

void pin(Console& console, const std::string& name) {
  const ApiClient api;
  const std::string id = api.find_id(name);
  print_champion(console, api.put("/champion/pin", {{"submission_id", id}}));
}

}  // namespace

Command champion_command() {
  auto id = std::make_shared<std::string>();
  return {
      .name = "champion",
      .summary = "Show or pin the alias that follows the best model",
      .examples = {"champion", "champion pin ID"},
      .run = [](Console& console) { print_champion(console, ApiClient().get("/champion")); },
      .subcommands = {{.name = "pin",
                       .summary = "Hold it on one submission",
                       .examples = {"champion pin ID"},
                       .arguments = {id_argument(*id)},
                       .run = [id](Console& console) { pin(console, *id); }},
                      {.name = "unpin",
                       .summary = "Let it follow the ratings again",
                       .examples = {"champion unpin"},
                       .run =
                           [](Console& console) {
                             print_champion(console, ApiClient().remove("/champion/pin"));
                           }}},
  };
}

}  // namespace paddock::cli
