#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "cli/views/card_view.h"
#include "cli/views/progress_display.h"
#include "cli/views/table.h"
#include "domain/submission/card.h"

namespace paddock::cli {
namespace {

void print_list(Output& output, const Json& cards) {
  std::vector<Json> oldest_first;
  for (const Json& card : cards) oldest_first.push_back(card);
  std::ranges::stable_sort(oldest_first, {},
                           [](const Json& card) { return text_at(card, "timestamp"); });
  Table table({"ID", "STATUS", "SIZE", "PROFILE", "BEST OF", "LATENCY", "OWNER", "MODEL"});
  for (const Json& card : oldest_first) {
    const std::string id = text_at(card, "submission_id");
    const std::string status = text_at(card, "status");
    const std::string name = text_at(card, "display_name");
    const auto latency =
        submission::stress_on(card).and_then(&submission::StressResult::mean_latency);
    table.add({{id},
               {status, status_style(status)},
               {text_at(card, "model_size")},
               {text_at(card, "profile")},
               {text_at(card, "best_of")},
               {latency.transform(format_duration).value_or("")},
               {text_at(card, "developer_uid")},
               {name != id ? name : text_at(card, "language_model")}});
  }
  table.print(output);
}

void list_submissions(Console& console, const std::vector<std::string>& statuses) {
  const Json all = ApiClient().get("/models/?view=cards");
  Json cards = Json::object();
  for (const auto& [id, card] : all.items()) {
    if (statuses.empty() || std::ranges::contains(statuses, text_at(card, "status"))) {
      cards[id] = card;
    }
  }
  if (console.json) {
    console.print_json(cards);
  } else if (all.empty()) {
    console.err.line(fmt::format("No submissions yet. Try `{}`.",
                                 command_line(fmt::format("submit {}", kExampleModel))));
  } else {
    print_list(console.out, cards);
  }
}

}  // namespace

Command list_command() {
  auto statuses = std::make_shared<std::vector<std::string>>();
  return {
      .name = "list",
      .summary = "List the submissions, oldest first",
      .examples = {"list --status deployed --status protected"},
      .arguments = {{.names = "--status",
                     .target = statuses.get(),
                     .help = "Only those with this status",
                     .value_name = "S",
                     .choices = {"pending", "deployed", "protected", "inactive", "torndown",
                                 "failed"}}},
      .run = [statuses](Console& console) { list_submissions(console, *statuses); },
  };
}

}  // namespace paddock::cli
