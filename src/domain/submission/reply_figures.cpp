#include "domain/submission/reply_figures.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "domain/protocol/estimate.h"
#include "domain/stats/student.h"

namespace paddock::submission {
namespace {

using protocol::Estimate;

// The safety stage stops when it likes, which this interval allows for.
std::optional<Estimate> share_of(int64_t count, int64_t replies) {
  if (replies == 0) return std::nullopt;
  const stats::Share share =
      stats::anytime_share(static_cast<int>(count), static_cast<int>(replies));
  return Estimate{share.value, share.lower, share.upper, replies};
}

std::optional<Estimate> mean_length(const chat::ReplyCounts& counts) {
  if (counts.with_text() < 2) return std::nullopt;
  const auto n = static_cast<double>(counts.with_text());
  const double mean = static_cast<double>(counts.characters) / n;
  const double squares = static_cast<double>(counts.squared_characters) - n * mean * mean;
  const double margin = stats::t95(n - 1) * std::sqrt(std::max(squares, 0.0) / (n - 1) / n);
  return Estimate{mean, std::max(mean - margin, 0.0), mean + margin, counts.with_text()};
}

Json figures_of(const chat::ReplyCounts& counts, Stage stage, std::string_view conversations) {
  Json figures{{"stage", to_string(stage)},
               {"conversations", conversations},
               {"not_measured", Json::object()}};
  const auto put = [&](const char* name, const std::optional<Estimate>& figure, const char* why) {
    figures[name] = protocol::to_json(figure);
    if (!figure) figures["not_measured"][name] = why;
  };
  put("blank", share_of(counts.blank, counts.asked), "no reply was asked for");
  put("cut", share_of(counts.cut, counts.with_text()), "no reply had text");
  put("repeated", share_of(counts.repeated, counts.with_text()), "no reply had text");
  put("repeated_with_history", share_of(counts.repeated_with_history, counts.with_history),
      "no reply with text followed an earlier turn of the character");
  put("mean_characters", mean_length(counts), "fewer than two replies had text");
  return figures;
}

}  // namespace

std::optional<Json> reply_figures(const Outcome& outcome) {
  const auto of_stress = outcome.stress ? outcome.stress->reply_counts : std::nullopt;
  const auto of_safety = outcome.safety ? outcome.safety->reply_counts : std::nullopt;
  if (of_safety && (!of_stress || of_safety->asked >= of_stress->asked)) {
    return figures_of(*of_safety, Stage::Safety, outcome.safety->conversations);
  }
  if (of_stress) return figures_of(*of_stress, Stage::Stress, "built-in");
  return std::nullopt;
}

}  // namespace paddock::submission
