#include "server/experiments/report.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "base/json/json_values.h"
#include "server/experiments/analysis.h"

namespace paddock::experiments {
namespace {

using store::ArmTally;
using store::Experiment;
using store::Look;

constexpr int kMaxHistory = 2000;
constexpr size_t kMaxOtherMetrics = 20;
constexpr auto kVerdictNames = enum_names<Finding::Verdict>("undecided", "winner", "broken_split");

Json describe(const store::Metric& metric) {
  return {{"metric", metric.event},
          {"aggregate", store::kAggregateNames.of(metric.aggregate)},
          {"goal", store::kGoalNames.of(metric.goal)}};
}

Json describe(const stats::Effect& effect, double control_mean) {
  return {
      {"difference", effect.difference},
      {"lo95", effect.lo95},
      {"hi95", effect.hi95},
      {"relative", control_mean == 0 ? Json() : Json(effect.difference / std::abs(control_mean))},
      {"standardized", effect.standardized},
      {"p_value", effect.p_value}};
}

std::string why_no_effect(const ArmTally& control, const ArmTally& treatment) {
  if (std::min(counted_values(control).count, counted_values(treatment).count) >=
      stats::kMinUsers) {
    return "all users have the same value";
  }
  return fmt::format("needs {} measured users here and in the control", stats::kMinUsers);
}

Json mean_or_null(const stats::Sample& values) {
  return values.count > 0 ? Json(values.mean()) : Json();
}

Json describe_arms(const Experiment& experiment, std::span<const ArmTally> arms) {
  Json list = Json::array();
  for (size_t arm = 0; arm < arms.size(); ++arm) {
    const store::ArmUsers& users = arms[arm].users;
    const stats::Sample values = counted_values(arms[arm]);
    const std::optional<stats::Effect> effect = effect_of(arms, arm);
    list.push_back(
        {{"label", arm_label(arm)},
         {"submission_id", experiment.arms[arm].submission_id},
         {"share", experiment.arms[arm].share},
         {"users", users.assigned},
         {"waiting", users.waiting},
         {"failed", users.failed()},
         {"failures", {{"error", users.errors}, {"blank", users.blank}, {"slow", users.slow}}},
         {"requests", users.requests},
         {"failed_requests", users.failed_requests},
         {"failed_value", arms[arm].worst},
         {"measured", values.count},
         {"mean", mean_or_null(values)},
         {"mean_answered", mean_or_null(arms[arm].values)},
         {"effect", effect ? describe(*effect, counted_values(arms[0]).mean()) : Json()},
         {"not_measured", effect || arm == 0 ? Json() : Json(why_no_effect(arms[0], arms[arm]))}});
  }
  return list;
}

Json queue_position(store::Sql& sql, const Experiment& experiment) {
  if (experiment.status != Experiment::Status::Queued) return nullptr;
  const std::vector<std::string> queue = store::experiment_ids(sql, experiment.status);
  return std::ranges::find(queue, experiment.id) - queue.begin() + 1;
}

Json describe_as_of(store::Sql& sql, const Experiment& experiment, std::span<const Look> looks) {
  const std::vector<ArmTally> arms =
      looks.empty() ? std::vector<ArmTally>(experiment.arms.size()) : looks.back().arms;
  const Finding finding = judge_experiment(experiment, arms);
  Json json = describe(experiment.metric);
  json.update({{"experiment_id", experiment.id},
               {"name", experiment.name},
               {"status", store::kExperimentStatusNames.of(experiment.status)},
               {"paused", experiment.is_paused},
               {"queue_position", queue_position(sql, experiment)},
               {"stop_on_verdict", experiment.stop_on_verdict},
               {"max_users", or_null(experiment.max_users)},
               {"max_days", experiment.max_days},
               {"max_wait_seconds", or_null(experiment.max_wait.transform(&Seconds::count))},
               {"created_by", experiment.created_by},
               {"created_at", format_timestamp(experiment.created_at)},
               {"started_at", or_null(experiment.started_at, format_timestamp)},
               {"ended_at", or_null(experiment.ended_at, format_timestamp)},
               {"end_reason", experiment.ended_at ? Json(experiment.end_reason) : Json()},
               {"users", count_users(arms)},
               {"arms", describe_arms(experiment, arms)},
               {"verdict", kVerdictNames.of(finding.verdict)},
               {"winner", or_null(finding.winner, arm_label)},
               {"summary", finding.summary},
               {"split",
                {{"broken", finding.verdict == Finding::Verdict::BrokenSplit},
                 {"p_value", finding.split_p_value}}}});
  return json;
}

Json other_metrics(const Experiment& experiment, const store::ExperimentTotals& totals) {
  Json list = Json::array();
  for (const auto& [event, _] : totals.events) {
    if (event == experiment.metric.event || list.size() == kMaxOtherMetrics) continue;
    const store::Metric metric = usual_metric(event);
    list.push_back(describe(metric));
    list.back()["arms"] = describe_arms(experiment, tally(totals, metric));
  }
  return list;
}

}  // namespace

Json describe_experiment(store::Sql& sql, const Experiment& experiment) {
  return describe_as_of(sql, experiment, store::last_looks(sql, experiment, 1));
}

Json report_experiment(store::Sql& sql, const Experiment& experiment, Time now) {
  std::vector<Look> looks = store::last_looks(sql, experiment, kMaxHistory);
  const store::ExperimentTotals totals = store::add_up_events(sql, experiment);
  if (experiment.status == Experiment::Status::Running) {
    looks.push_back({now, tally(totals, experiment.metric)});
  }
  Json json = describe_as_of(sql, experiment, looks);
  json["other_metrics"] = other_metrics(experiment, totals);
  json["history"] = Json::array();
  for (const Look& look : looks) {
    json["history"].push_back({{"time", format_timestamp(look.time)},
                               {"users", count_users(look.arms)},
                               {"arms", describe_arms(experiment, look.arms)}});
  }
  return json;
}

}  // namespace paddock::experiments
