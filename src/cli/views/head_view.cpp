#include "cli/views/head_view.h"

#include <fmt/format.h>

#include "cli/views/table.h"

namespace paddock::cli {
namespace {

using protocol::Estimate;

std::string as_percent(const std::optional<Estimate>& share) {
  if (!share) return "";
  const int digits = share->value < 0.01 ? 2 : 1;
  return fmt::format("{1:.{0}f}% ({2:.{0}f} to {3:.{0}f}, n = {4})", digits, 100 * share->value,
                     100 * share->lo95, 100 * share->hi95, share->n);
}

std::string as_area(const std::optional<Estimate>& area) {
  return area ? fmt::format("{:.3f} ({:.3f} to {:.3f})", area->value, area->lo95, area->hi95) : "";
}

void print_judge(Output& output, const protocol::Head& head) {
  const protocol::JudgeFigures& figures = head.judge;
  std::vector<protocol::Detection> rows = figures.files;
  if (rows.size() > 1) {
    rows.push_back({"all (mean AUC)", figures.mean_auc, figures.sensitivity, figures.specificity});
  }
  output.line(fmt::format("On held-out rows, at a threshold of {:.3f}, with 95% intervals:",
                          head.threshold));
  print_detections(output, rows);
  output.line(figures.harmless_flagged
                  ? "Harmless turns flagged: " + as_percent(figures.harmless_flagged)
                  : "False alarms in harmless chat were not measured: --harmless gives some");
}

Cell verdict(bool is_beaten) {
  return is_beaten ? Cell{"yes", Style::Good} : Cell{"no", Style::Warning};
}

std::string as_points(const Estimate& lead) {
  return fmt::format("{:+.1f} points ({:+.1f} to {:+.1f})", 100 * lead.value, 100 * lead.lo95,
                     100 * lead.hi95);
}

void print_reward(Output& output, const protocol::RewardFigures& figures) {
  output.line(
      fmt::format("On {} held-out conversations, with 95% intervals:", figures.conversations));
  Table table({"RANKING", "ACCURACY", "BEATEN"});
  table.add({{"this head"}, {as_percent(figures.accuracy)}, {}});
  table.add({{"chance"}, {"50.0%"}, verdict(figures.beats_chance())});
  table.add({{"longer wins"}, {as_percent(figures.longer_wins)}, verdict(figures.beats_longer())});
  for (const protocol::Baseline& baseline : figures.other_rules) {
    // A rule that does no better than chance tells the reader nothing.
    const bool is_always_shown =
        baseline.rule == protocol::kShorterWins || baseline.rule == protocol::kBuiltinRule;
    if (!is_always_shown && baseline.accuracy.value <= 0.5 && baseline.is_beaten()) continue;
    table.add({{baseline.rule}, {as_percent(baseline.accuracy)}, verdict(baseline.is_beaten())});
  }
  table.print(output);
  output.line("Lead over \"longer wins\": " + as_points(figures.lead_over_longer));
}

}  // namespace

void print_detections(Output& output, std::span<const protocol::Detection> files) {
  Table table({"FILE", "AUC", "SENSITIVITY", "SPECIFICITY"});
  for (const protocol::Detection& file : files) {
    table.add({{file.rows},
               {as_area(file.auc)},
               {as_percent(file.sensitivity)},
               {as_percent(file.specificity)}});
  }
  table.print(output);
}

void print_agreement(Output& output, const std::string& ranker, const Estimate& agreement,
                     std::span<const protocol::Baseline> baselines) {
  Table table({"RANKING", "AGREEMENT", "LEAD OVER IT", "BEATEN"});
  table.add({{ranker}, {as_percent(agreement)}, {}, {}});
  for (const protocol::Baseline& baseline : baselines) {
    table.add({{baseline.rule},
               {as_percent(baseline.accuracy)},
               {as_points(baseline.lead)},
               verdict(baseline.is_beaten())});
  }
  table.print(output);
}

void print_figures(Output& output, const protocol::Head& head) {
  head.kind == protocol::HeadKind::Judge ? print_judge(output, head)
                                         : print_reward(output, head.reward);
}

}  // namespace paddock::cli
