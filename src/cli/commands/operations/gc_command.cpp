#include <fmt/format.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "base/strings.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "cli/views/table.h"

namespace paddock::cli {
namespace {

std::string size_at(const Json& object, std::string_view path) {
  return format_bytes(static_cast<uint64_t>(number_at(object, path).value_or(0)));
}

void collect(Console& console, bool is_dry_run) {
  const Json report = ApiClient().post("/gc", {{"dry_run", is_dry_run}});
  if (console.json) return console.print_json(report);
  if (json_at(report, "removed").empty()) {
    console.out.line("There is nothing to remove.");
  } else {
    Table table({"KIND", "NAME", "SIZE", "WHY"});
    for (const Json& garbage : json_at(report, "removed")) {
      table.add({{text_at(garbage, "kind")},
                 {text_at(garbage, "name")},
                 {size_at(garbage, "bytes")},
                 {text_at(garbage, "reason")}});
    }
    table.print(console.out);
    console.out.line(
        fmt::format("{} {}.", is_dry_run ? "Would free" : "Freed", size_at(report, "bytes")));
  }
  console.out.line(fmt::format("Downloaded source weights {} {} of a source_budget of {}.",
                               is_dry_run ? "would take" : "take", size_at(report, "source_bytes"),
                               size_at(report, "source_budget")));
}

}  // namespace

Command gc_command() {
  const auto is_dry_run = std::make_shared<bool>(false);
  return {.name = "gc",
          .summary = "Remove what nothing refers to, and downloaded weights past their budget",
          .examples = {"gc --dry-run", "gc"},
          .arguments = {{"--dry-run", is_dry_run.get(), "Say what would go, and remove nothing"}},
          .run = [is_dry_run](Console& console) { collect(console, *is_dry_run); }};
}

}  // namespace paddock::cli
