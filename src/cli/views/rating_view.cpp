#include "cli/views/rating_view.h"

#include <nlohmann/json.hpp>

#include "base/duration_text.h"
#include "base/json/json_path.h"

namespace paddock::cli {
namespace {

std::string counted(const Json& root, std::string_view path, std::string_view noun) {
  return fmt::format("{} {}{}", text_at(root, path), noun, number_at(root, path) == 1 ? "" : "s");
}

}  // namespace

std::string format_rating(const Json& row) {
  const std::optional<double> rating = number_at(row, "celo_rating");
  if (!rating) return "";
  return fmt::format("{:.0f}{}", *rating, json_at(row, "provisional") == true ? "*" : "");
}

std::string format_interval(const Json& row) {
  const auto low = number_at(row, "rating_lo95");
  const auto high = number_at(row, "rating_hi95");
  return low && high ? fmt::format("{:.0f} to {:.0f}", *low, *high) : "";
}

std::string format_rank(const Json& row) {
  const std::string best = text_at(row, "rank_best");
  const std::string worst = text_at(row, "rank_worst");
  const std::string rank = text_at(row, "rank");
  return best == worst ? rank : fmt::format("{} ({}-{})", rank, best, worst);
}

std::string format_safety(const Json& row) {
  const auto score = number_at(row, "family_friendly_score");
  const auto low = number_at(row, "safety_lo95");
  const auto high = number_at(row, "safety_hi95");
  return score && low && high ? fmt::format("{:.2f} ({:.2f} to {:.2f})", *score, *low, *high) : "";
}

void print_fit(Output& output, const Json& fit, bool is_auto) {
  const std::optional<double> age = number_at(fit, "age_seconds");
  if (!age || number_at(fit, "votes") == 0) {
    if (json_at(fit, "up_to_date") == false) {
      output.line("The newest votes are still being counted.", Style::Dim);
      return;
    }
    output.line(fmt::format("No votes yet. Try `{}`.",
                            command_line(is_auto ? "battle --auto 100 --judge ID" : "battle")),
                Style::Dim);
    return;
  }
  output.line(
      fmt::format("{} {} {}, fitted {} ago{}.", counted(fit, "votes", "vote"),
                  is_auto ? "on" : "by", counted(fit, "voters", is_auto ? "conversation" : "voter"),
                  format_duration(*age),
                  json_at(fit, "up_to_date") == true ? "" : "; more have come since"),
      Style::Dim);
  for (const Json& note : json_at(fit, "notes")) output.line(text_at(note, ""), Style::Warning);
}

}  // namespace paddock::cli
