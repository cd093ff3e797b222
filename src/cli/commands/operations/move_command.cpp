#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "cli/commands.h"
#include "cli/flags/data_folder.h"
#include "server/app/move.h"
#include "server/platform/settings/config.h"

namespace paddock::cli {
namespace {

void print(const app::MoveReport& report, const platform::Settings& target, Console& console) {
  Json tables = Json::object();
  int64_t rows = 0;
  for (const store::TableSummary& table : report.tables) {
    tables[table.name] = table.rows;
    rows += table.rows;
  }
  if (console.json) {
    return console.print_json({{"tables", tables},
                               {"artifacts", report.artifacts},
                               {"other_files", report.files},
                               {"bytes_sent", report.bytes_sent},
                               {"warnings", report.warnings}});
  }
  for (const std::string& warning : report.warnings) console.warn(warning);
  if (!target.artifacts.empty()) {
    console.out.line(fmt::format("{2} has all {0} artifacts and {1} other files; {3} were sent.",
                                 report.artifacts, report.files, target.artifacts,
                                 format_bytes(report.bytes_sent)));
  }
  if (!target.database.empty()) {
    console.out.line(fmt::format("PostgreSQL has all {} rows of {} tables, read back and compared.",
                                 rows, report.tables.size()));
  }
  console.out.line(
      fmt::format("Serve with the same settings from now on. Nothing in {} was removed.",
                  data_folder().string()));
}

void run(const platform::ConfigSources& sources, Console& console) {
  const platform::Settings target = platform::read_settings(
      {platform::find_config_file(sources.file, data_folder()), sources.flags});
  const auto on_step = [&](std::string_view step) { console.err.line(step, Style::Dim); };
  print(app::move_installation(data_folder(), target, on_step), target, console);
}

}  // namespace

Command move_command() {
  const auto sources = std::make_shared<platform::ConfigSources>();
  return {
      .name = "move",
      .summary = "Copy this data folder's installation to PostgreSQL and S3",
      .examples =
          {"move --database postgresql://paddock@db/paddock --artifacts s3://models/paddock"},
      .arguments = {{"--database", &sources->flags["database"],
                     "An empty PostgreSQL database; its password goes in PGPASSWORD", "URL"},
                    {"--artifacts", &sources->flags["artifacts"], "s3://bucket/prefix, or a folder",
                     "PLACE"},
                    {"--config", &sources->file, "A server's settings, which name both", "F"}},
      .run = [sources](Console& console) { run(*sources, console); },
  };
}

}  // namespace paddock::cli
