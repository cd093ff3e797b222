#include <memory>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "cli/views/table.h"

namespace paddock::cli {
namespace {

struct AliasFlags {
  std::string name;
  std::string id;

  std::string path() const { return "/aliases/" + path_segment(name); }
};

void print_alias(Console& console, const Json& alias) {
  if (console.json) return console.print_json(alias);
  console.out.write(text_at(alias, "name"), Style::Bold);
  console.out.line(" points at " + text_at(alias, "submission_id"));
}

void list_aliases(Console& console) {
  const Json aliases = ApiClient().get("/aliases");
  if (console.json) return console.print_json(aliases);
  Table table({"NAME", "SUBMISSION", "SET BY", "SET AT", "ROLLS BACK TO"});
  for (const Json& alias : aliases) {
    const Json& previous = json_at(alias, "previous");
    table.add({{text_at(alias, "name")},
               {text_at(alias, "submission_id")},
               {text_at(alias, "set_by")},
               {text_at(alias, "set_at")},
               {previous.empty() ? "" : text_at(previous.front(), "")}});
  }
  table.print(console.out);
}

void set_alias(Console& console, const AliasFlags& options) {
  const ApiClient api;
  const std::string id = api.find_id(options.id);
  print_alias(console, api.put(options.path(), {{"submission_id", id}}));
}

void roll_back(Console& console, const AliasFlags& options) {
  print_alias(console, ApiClient().post(options.path() + "/rollback"));
}

void remove_alias(Console& console, const AliasFlags& options) {
  const Json removed = ApiClient().remove(options.path());
  if (console.json) return console.print_json(removed);
  console.out.line(options.name + " is removed");
}

}  // namespace

Command alias_command() {
  auto options = std::make_shared<AliasFlags>();
  const Argument name{
      .names = "NAME", .target = &options->name, .help = "Such as production", .required = true};
  return {
      .name = "alias",
      .summary = "Move a name such as production between submissions",
      .examples = {"alias set production ID", "alias rollback production"},
      .run = list_aliases,
      .subcommands = {{.name = "list",
                       .summary = "List the aliases",
                       .examples = {"alias list --json"},
                       .run = list_aliases},
                      {.name = "set",
                       .summary = "Create or move an alias",
                       .examples = {"alias set production ID"},
                       .arguments = {name, id_argument(options->id)},
                       .run = [options](Console& console) { set_alias(console, *options); }},
                      {.name = "rollback",
                       .summary = "Move it back to where it pointed before",
                       .examples = {"alias rollback production"},
                       .arguments = {name},
                       .run = [options](Console& console) { roll_back(console, *options); }},
                      {.name = "remove",
                       .summary = "Remove it, with its history",
                       .examples = {"alias remove production"},
                       .arguments = {name},
                       .run = [options](Console& console) { remove_alias(console, *options); }}},
  };
}

}  // namespace paddock::cli
