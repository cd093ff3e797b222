#include <memory>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json/json_path.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "cli/commands/models/status_commands.h"
#include "cli/views/table.h"

namespace paddock::cli {
namespace {

struct RetireFlags {
  std::optional<std::string> id;
  bool is_dry_run = false;
};

void retire_by_votes(Console& console, bool is_dry_run) {
  const ApiClient api;
  const Json result = is_dry_run ? api.get("/retirement") : api.post("/retirement");
  if (console.json) return console.print_json(result);
  Table table({"ID", "ACTION", "REASON"});
  for (const Json& ruling : json_at(result, "rulings")) {
    const std::string action = text_at(ruling, "action");
    const bool is_loss = action == "retire" || action == "tear_down";
    table.add({{text_at(ruling, "submission_id")},
               {action, is_loss ? Style::Bad : Style::Plain},
               {text_at(ruling, "reason")}});
  }
  table.print(console.out);
  if (is_dry_run) console.err.line("This was a dry run: nothing has changed.", Style::Dim);
  console.err.line(
      fmt::format("`{}` retires one whatever the votes say.", command_line("retire ID")),
      Style::Dim);
}

void retire(Console& console, const RetireFlags& options) {
  if (!options.id) return retire_by_votes(console, options.is_dry_run);
  if (options.is_dry_run) fail(ErrorKind::Invalid, "give an ID or --dry-run, not both");
  change_status(console, *options.id, "deactivate");
}

}  // namespace

Command retire_command() {
  auto options = std::make_shared<RetireFlags>();
  return {
      .name = "retire",
      .summary = "Deactivate the models that the votes put outside the top K, or the one named",
      .examples = {"retire --dry-run", "retire ID"},
      .arguments = {{.names = "ID",
                     .target = &options->id,
                     .help = "Deactivate this one, whatever the votes say",
                     .suggest = submission_ids},
                    {"--dry-run", &options->is_dry_run, "Only say what would happen, and why"}},
      .run = [options](Console& console) { retire(console, *options); },
  };
}

}  // namespace paddock::cli
