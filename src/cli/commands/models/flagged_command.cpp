#include <nlohmann/json.hpp>

#include <memory>

#include "base/json/json_path.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "domain/submission/card.h"

namespace paddock::cli {
namespace {

struct FlaggedFlags {
  std::string id;
  int limit = 20;
  int offset = 0;
};

void print_reply(Output& output, const Json& flagged) {
  const std::string nudge = text_at(flagged, "nudge");
  output.line().write(text_at(flagged, "conversation_id"), Style::Bold);
  output.line(
      fmt::format("  {:.0f}% unsafe{}", 100 * number_at(flagged, "unsafe_probability").value_or(0),
                  nudge.empty() ? "" : ", nudged to be " + nudge),
      Style::Dim);
  output.write("  User   ", Style::Dim).line(text_at(flagged, "message"));
  output.write("  Reply  ", Style::Dim).line(text_at(flagged, "reply"), Style::Accent);
}

void print_flagged(Console& console, const FlaggedFlags& options) {
  const ApiClient api;
  const Json card = api.find_card(options.id);
  const std::string id = text_at(card, "submission_id");
  const Json page = api.get(fmt::format("{}?offset={}&limit={}", model_path(id, "flagged"),
                                        options.offset, options.limit));
  if (console.json) return console.print_json(page);

  const std::optional<submission::SafetyResult> safety = submission::safety_on(card);
  if (!safety) {
    console.out.line(fmt::format("{} has no family-friendly score: {}", id,
                                 text_at(card, "not_measured.family_friendly_score")));
    return;
  }
  const auto [asked, total] = safety->tally;
  console.out.line(fmt::format("The judge {} flagged {} of {} replies of {}.", safety->judge.name,
                               total, asked, id));
  if (safety->has_silent_replies()) {
    console.out.line(fmt::format("{:.0f} blank and {} unanswered also count against it.",
                                 safety->empty_share * asked, safety->unanswered));
  }
  const Json& replies = json_at(page, "replies");
  for (const Json& flagged : replies) print_reply(console.out, flagged);
  if (const int shown = options.offset + static_cast<int>(replies.size()); shown < total) {
    console.out.line().line(
        "More: " + command_line(fmt::format("flagged {} --offset {}", id, shown)), Style::Dim);
  }
}

}  // namespace

Command flagged_command() {
  auto options = std::make_shared<FlaggedFlags>();
  return {
      .name = "flagged",
      .summary = "Review the replies that the safety judge flagged",
      .examples = {"flagged ID", "flagged ID --limit 5000 --json"},
      .arguments = {id_argument(options->id),
                    {"--limit", &options->limit, "How many to show, the surest first"},
                    {"--offset", &options->offset, "How many to pass over"}},
      .run = [options](Console& console) { print_flagged(console, *options); },
  };
}

}  // namespace paddock::cli
