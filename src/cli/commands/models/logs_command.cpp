#include <memory>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "cli/client/follow.h"
#include "cli/commands.h"

namespace paddock::cli {
namespace {

struct LogsFlags {
  std::string id;
  bool follow = false;
};

void print_line(Output& output, const Json& line) {
  const std::string level = text_at(line, "level");
  const Style style = level == "ERROR"     ? Style::Bad
                      : level == "WARNING" ? Style::Warning
                                           : Style::Dim;
  output.write(text_at(line, "timestamp"), Style::Dim).write(fmt::format(" {:<8}", level), style);
  output.line(text_at(line, "entry"));
}

void print_logs(Console& console, const LogsFlags& options) {
  ApiClient api;
  const Json card = api.find_card(options.id);
  if (console.json && !options.follow) return console.print_json(json_at(card, "logs"));

  size_t printed = 0;  // a log only grows
  const auto print_new = [&](const Json& latest) {
    for (const Json& logs = json_at(latest, "logs"); printed < logs.size(); ++printed) {
      console.json ? console.print_json_line(logs[printed])
                   : print_line(console.out, logs[printed]);
    }
  };
  print_new(card);
  if (!options.follow) return;
  const std::string id = text_at(card, "submission_id");
  api.connection().resume(id);
  watch_card(api, id, print_new);
}

}  // namespace

Command logs_command() {
  auto options = std::make_shared<LogsFlags>();
  return {
      .name = "logs",
      .summary = "Print a submission's log",
      .examples = {"logs ID -f"},
      .arguments = {id_argument(options->id),
                    {"-f,--follow", &options->follow, "Go on until its pipeline has ended"}},
      .run = [options](Console& console) { print_logs(console, *options); },
  };
}

}  // namespace paddock::cli
