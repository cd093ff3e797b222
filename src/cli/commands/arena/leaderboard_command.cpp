#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/formats/csv_writer.h"
#include "base/json/json_path.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "cli/commands/arena/fresh_ratings.h"
#include "cli/views/card_view.h"
#include "cli/views/rating_view.h"
#include "cli/views/table.h"
#include "server/arena/ratings/reports.h"

namespace paddock::cli {
namespace {

struct LeaderboardFlags {
  bool is_auto = false;
  bool as_csv = false;
  std::vector<std::string> statuses;
  std::string developer;
  std::string type;
  std::string hardware;
  std::string search;
  bool is_eligible = false;
  std::optional<int> min_battles;
  bool is_by_repo = false;
  std::optional<int> limit;
};

std::string path_of(const LeaderboardFlags& options) {
  const auto number = [](std::optional<int> value) { return value ? std::to_string(*value) : ""; };
  const std::pair<const char*, std::string> parameters[] = {
      {"board", options.is_auto ? "auto" : ""},
      {"status", fmt::format("{}", fmt::join(options.statuses, ","))},
      {"developer", options.developer},
      {"type", options.type},
      {"hardware", options.hardware},
      {"search", options.search},
      {"eligible", options.is_eligible ? "true" : ""},
      {"min_battles", number(options.min_battles)},
      {"group", options.is_by_repo ? "repo" : ""},
      {"limit", number(options.limit)}};
  std::string path = "/leaderboard?format=table";
  for (const auto& [name, value] : parameters) {
    if (!value.empty()) path += fmt::format("&{}={}", name, escape_url_part(value));
  }
  return path;
}

std::string own_name(const Json& row) {
  const std::string name = text_at(row, "display_name");
  return name == text_at(row, "submission_id") ? "" : name;
}

std::string remarks_on(const Json& row, const LeaderboardFlags& options) {
  std::vector<std::string> remarks;
  if (const std::string variant = text_at(row, "variant"); !variant.empty()) {
    remarks.push_back(variant);
  }
  if (json_at(row, "is_anchor") == true) remarks.emplace_back("anchor");
  if (options.is_by_repo && number_at(row, "versions") > 1) {
    remarks.push_back(text_at(row, "versions") + " versions");
  }
  if (const std::string why = text_at(row, "ineligible_reason"); !why.empty()) {
    remarks.push_back("ineligible: " + why);
  }
  return fmt::format("{}", fmt::join(remarks, "; "));
}

// Hardware has a long name, so the table shows a number and a line below explains it.
class HardwareLegend {
 public:
  std::string throughput_of(const Json& row) {
    const std::optional<double> throughput = number_at(row, "throughput_3p7s");
    if (!throughput) return "";
    const std::string name = text_at(row, "hardware_name");
    if (!std::ranges::contains(names_, name)) names_.push_back(name);
    return fmt::format("{:.2f} [{}]", *throughput,
                       std::ranges::find(names_, name) - names_.begin() + 1);
  }

  void print(Output& output) const {
    for (size_t number = 1; const std::string& name : names_) {
      output.line(fmt::format("[{}] on {}", number++, name.empty() ? "unknown hardware" : name),
                  Style::Dim);
    }
  }

 private:
  std::vector<std::string> names_;
};

void print_table(Console& console, const Json& board, const LeaderboardFlags& options) {
  const bool has_groups = number_at(board, "fit.groups") > 1;
  const Json& rows = json_at(board, "rows");
  const bool has_names =
      std::ranges::any_of(rows, [](const Json& row) { return !own_name(row).empty(); });
  std::vector<std::string> headings{"RANK",   "ID",        "RATING", "95%",    "BATTLES", "WON",
                                    "SAFETY", "REPLIES/S", "SIZE",   "STATUS", "NOTES"};
  if (has_names) headings.insert(headings.begin() + 2, "NAME");
  if (has_groups) headings.insert(headings.begin(), "GROUP");
  Table table(headings);
  HardwareLegend legend;
  bool has_provisional = false;
  for (const Json& row : rows) {
    const std::string status = text_at(row, "status");
    const std::optional<double> won = number_at(row, "win_ratio");
    std::vector<Cell> cells{{format_rank(row)},
                            {text_at(row, "submission_id")},
                            {format_rating(row), Style::Bold},
                            {format_interval(row)},
                            {text_at(row, "num_battles")},
                            {won ? fmt::format("{:.1f}%", 100 * *won) : ""},
                            {format_safety(row)},
                            {legend.throughput_of(row)},
                            {text_at(row, "model_size")},
                            {status, status_style(status)},
                            {remarks_on(row, options)}};
    if (has_names) cells.insert(cells.begin() + 2, Cell{own_name(row)});
    if (has_groups) cells.insert(cells.begin(), Cell{text_at(row, "rating_group")});
    has_provisional = has_provisional || format_rating(row).ends_with('*');
    table.add(std::move(cells));
  }
  table.print(console.out);
  console.err.line();
  if (has_provisional) {
    console.err.line(fmt::format("* provisional: fewer than {} battles", arena::kSettledBattles),
                     Style::Dim);
  }
  legend.print(console.err);
  print_fit(console.err, json_at(board, "fit"), options.is_auto);
}

void show(Console& console, const LeaderboardFlags& options) {
  if (options.as_csv && console.json) fail(ErrorKind::Invalid, "give --csv or --json, not both");
  const Json board = get_fresh_ratings(ApiClient(), path_of(options));
  const Json& rows = json_at(board, "rows");
  if (console.json) {
    Json by_id = Json::object();
    for (const Json& row : rows) by_id[text_at(row, "submission_id")] = row;
    console.print_json(by_id);
  } else if (options.as_csv) {
    const std::string csv = csv_table(arena::csv_columns(), rows);
    if (console.out.is_terminal()) {
      console.out.write(replace_all(csv, "\r\n", "\n"));
    } else {
      console.out.write_raw(csv);
    }
  } else if (!rows.empty()) {
    print_table(console, board, options);
  } else if (path_of(options) == path_of({.is_auto = options.is_auto})) {
    console.err.line(fmt::format("No models yet. Try `{}`.",
                                 command_line(fmt::format("submit {}", kExampleModel))));
  } else {
    console.err.line("No model passes those filters.");
  }
}

}  // namespace

Command leaderboard_command() {
  auto options = std::make_shared<LeaderboardFlags>();
  return {
      .name = "leaderboard",
      .summary = "Show the ratings, best first",
      .examples = {"leaderboard --by-repo --eligible", "leaderboard --csv > ratings.csv"},
      .arguments =
          {{"--auto", &options->is_auto, "The board of votes by models, not by people"},
           {"--csv", &options->as_csv, "Print CSV for a spreadsheet"},
           {.names = "--status",
            .target = &options->statuses,
            .help = "Only those with this status",
            .value_name = "S",
            .choices = {"pending", "deployed", "protected", "inactive", "torndown", "failed"}},
           {"--developer", &options->developer, "Only this owner's", "NAME"},
           {.names = "--type",
            .target = &options->type,
            .help = "Only this kind of submission",
            .choices = {"basic", "endpoint", "blend"}},
           {"--hardware", &options->hardware, "Only those whose hardware's name holds this"},
           {"--search", &options->search, "Only those whose id, name or repo holds this"},
           {"--eligible", &options->is_eligible, "Only those that keep the server's rules"},
           {"--min-battles", &options->min_battles, "Only those with at least so many"},
           {"--by-repo", &options->is_by_repo, "Only the best version of each repo"},
           {"--limit", &options->limit, "At most so many rows"}},
      .run = [options](Console& console) { show(console, *options); },
  };
}

}  // namespace paddock::cli
