#include <nlohmann/json.hpp>

#include <memory>

#include "base/error.h"
#include "base/strings.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "cli/flags/board_flag.h"

namespace paddock::cli {
namespace {

struct ExportFlags {
  std::string what = "votes";
  std::optional<Path> output;
  std::optional<std::string> format;
  std::optional<std::string> source;
  std::string board = "people";
  bool all = false;
};

std::string route_of(const ExportFlags& flags, bool wants_json) {
  if (flags.what != "votes" && (flags.all || flags.format == "csv")) {
    fail(ErrorKind::Invalid, "--all and --format csv are for votes; {} are JSON Lines", flags.what);
  }
  if (flags.board == "auto" && (flags.what == "labels" || flags.source == "feedback")) {
    fail(ErrorKind::Invalid, "feedback comes from people alone; leave --board auto out");
  }
  if (flags.what == "pairs") {
    return fmt::format("/export/pairs?board={}&source={}", flags.board, flags.source.value_or(""));
  }
  if (flags.source) fail(ErrorKind::Invalid, "--source is for pairs; leave it out");
  if (flags.what == "labels") return "/export/labels";
  const bool suits_json =
      flags.output ? to_lower(flags.output->extension().string()).contains("json") : wants_json;
  return fmt::format("/export/votes?board={}&format={}&all={}", flags.board,
                     flags.format.value_or(suits_json ? "jsonl" : "csv"), flags.all);
}

void run(const ExportFlags& flags, Console& console) {
  const std::string route = route_of(flags, console.json);
  const ApiClient api;
  if (!flags.output) {
    Output& out = console.out;
    api.download(route, [&](std::string_view bytes) {
      out.is_terminal() ? void(out.write(bytes)) : out.write_raw(bytes);
    });
    return;
  }
  const uint64_t bytes = api.download(route, *flags.output);
  if (console.json) return console.print_json({{"file", flags.output->string()}, {"bytes", bytes}});
  console.out.line(fmt::format("Wrote {}: {}", flags.output->string(), format_bytes(bytes)));
}

}  // namespace

Command export_command() {
  const auto flags = std::make_shared<ExportFlags>();
  return {.name = "export",
          .summary = "Write out the votes, or the pairs and labels that train a model",
          .examples = {"export votes -o votes.csv", "export pairs -o pairs.jsonl",
                       "export labels -o labels.jsonl"},
          .arguments = {{"WHAT",
                         &flags->what,
                         "Votes as `rate` reads them, or pairs or labels as TRL does",
                         "",
                         false,
                         {"votes", "pairs", "labels"}},
                        {"-o,--output", &flags->output,
                         "The file to write, in place of standard output", "FILE"},
                        {"--format",
                         &flags->format,
                         "Of votes; by default CSV, unless FILE's name says JSON",
                         "",
                         false,
                         {"csv", "jsonl"}},
                        {"--source",
                         &flags->source,
                         "Of pairs; by default both",
                         "",
                         false,
                         {"votes", "feedback"}},
                        board_argument(flags->board),
                        {"--all", &flags->all,
                         "Also the votes that the ratings leave out, with the reason"}},
          .run = [flags](Console& console) { run(*flags, console); }};
}

}  // namespace paddock::cli
