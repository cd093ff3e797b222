#include "server/experiments/analysis.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace paddock::experiments {
namespace {

using store::ArmTally;
using store::Experiment;
using Aggregate = store::Metric::Aggregate;
using Goal = store::Metric::Goal;

// The share of its requests by which an arm may fail more often than another, and still be
// compared.
constexpr double kMaxExtraFailures = 0.1;

stats::Sample values_of(const store::EventTotals& totals, int64_t users, Aggregate aggregate) {
  if (aggregate == Aggregate::Mean) return totals.means;
  if (aggregate == Aggregate::Sum) return {users, totals.sums.sum, totals.sums.sum_of_squares};
  const auto positive = static_cast<double>(totals.positive);
  return {users, positive, positive};
}

// A value that no user's is worse than, and that is worse than having no events.
double worst_value(const store::MetricTotals& totals, const store::Metric& metric) {
  if (metric.aggregate == Aggregate::Any) return metric.goal == Goal::Higher ? 0 : 1;
  const store::ValueRange& range = metric.aggregate == Aggregate::Mean ? totals.means : totals.sums;
  if (metric.goal == Goal::Higher) return range.min;
  return range.max > 0 ? range.max : 1;
}

ArmTally tally_arm(const store::ArmTotals& arm, const store::ArmEvents& events, Aggregate aggregate,
                   double worst) {
  ArmTally tally{.users = arm.users, .worst = worst, .counted_failures = arm.users.failed()};
  for (const auto& [share, users] : arm.answered) {
    const auto found = events.answered.find(share);
    const auto totals = found == events.answered.end() ? store::EventTotals() : found->second;
    tally.values += values_of(totals, users, aggregate).moved_toward(worst, share);
  }
  // Where few users have a value, counting every failed one would weigh failures many times over.
  if (const int64_t answered = arm.users.answered(); answered > 0) {
    const int64_t pro_rata = (arm.users.failed() * tally.values.count + answered - 1) / answered;
    tally.counted_failures = std::max(pro_rata, events.failed_users);
  }
  return tally;
}

// A mean leaves out users without events, so the split can also break after the assignment. Users
// who had no answer are accounted for, and do not break it.
Finding check_split(const Experiment& experiment, std::span<const ArmTally> arms) {
  std::vector<double> shares;
  std::vector<double> answered_shares;
  std::vector<int64_t> assigned;
  std::vector<int64_t> measured;
  for (size_t arm = 0; arm < arms.size(); ++arm) {
    const store::ArmUsers& users = arms[arm].users;
    shares.push_back(experiment.arms[arm].share);
    answered_shares.push_back(shares.back() * (users.answered() + 1) / (users.assigned + 1));
    assigned.push_back(users.assigned);
    measured.push_back(arms[arm].values.count);
  }
  const double all_answered = std::reduce(answered_shares.begin(), answered_shares.end());
  for (double& share : answered_shares) share /= all_answered;

  const double of_assigned = stats::split_p_value(assigned, shares);
  const double of_measured = stats::split_p_value(measured, answered_shares);
  Finding finding{.split_p_value = std::min(1.0, 2 * std::min(of_assigned, of_measured))};
  if (finding.split_p_value >= stats::kFalseSplitAlarmRate) return finding;

  const bool broke_early = 2 * of_assigned < stats::kFalseSplitAlarmRate;
  finding.verdict = Finding::Verdict::BrokenSplit;
  finding.summary = fmt::format(
      "the split is broken, so the arms cannot be compared: {} users {}, for shares of {:.2g}; {}",
      fmt::join(broke_early ? assigned : measured, " : "),
      broke_early ? "were assigned" : "reported " + experiment.metric.event,
      fmt::join(broke_early ? shares : answered_shares, " : "),
      broke_early ? "look for users whose id changes with their arm"
                  : "look for lost events, or count every user with the aggregate sum or any");
  return finding;
}

// How many more of the arm's users would have a value if they reported as often as the rival's,
// less one standard error. This covers users whom an arm drives off in ways that no server sees.
int64_t missing_reports(const ArmTally& arm, const ArmTally& rival) {
  const auto users = static_cast<double>(arm.users.assigned);
  const auto rival_users = static_cast<double>(rival.users.assigned);
  const double own = (counted_values(arm).count + arm.users.waiting) / users;
  const double other = rival.values.count / rival_users;
  const double error = std::sqrt(own * (1 - own) / users + other * (1 - other) / rival_users);
  return std::llround(std::max(0.0, other - own - error) * users);
}

// The tests between the control and one treatment, in either order.
struct Contest {
  double sign = 1;  // of a difference for the better
  int comparisons = 1;

  bool leads(const stats::Sample& own, const stats::Sample& rival) const {
    const auto effect = stats::measure_effect(rival, own, comparisons);
    return effect && effect->p_value < stats::kFalseVerdictRate && sign * effect->difference > 0;
  }

  bool fails_far_more(const ArmTally& own, const ArmTally& rival) const {
    const auto effect =
        stats::measure_effect(rival.users.failure_rates, own.users.failure_rates, comparisons);
    return effect && effect->lo95 > kMaxExtraFailures;
  }

  // The lead must hold even if the arm's users who are unaccounted for all have the worst value.
  bool beats(const ArmTally& own, const ArmTally& rival) const {
    if (fails_far_more(rival, own)) return true;
    stats::Sample values = counted_values(own);
    if (fails_far_more(own, rival) || !leads(values, counted_values(rival))) return false;
    values.add(own.worst, own.users.waiting + missing_reports(own, rival));
    return leads(values, counted_values(rival));
  }
};

std::optional<size_t> find_winner(const Experiment& experiment, std::span<const ArmTally> arms) {
  const Contest contest{experiment.metric.goal == Goal::Higher ? 1.0 : -1.0,
                        static_cast<int>(arms.size()) - 1};
  const auto merit = [&](size_t arm) { return contest.sign * counted_values(arms[arm]).mean(); };
  std::optional<size_t> best;
  bool control_beats_all = true;
  for (size_t arm = 1; arm < arms.size(); ++arm) {
    control_beats_all = control_beats_all && contest.beats(arms[0], arms[arm]);
    if (contest.beats(arms[arm], arms[0]) && (!best || merit(arm) > merit(*best))) best = arm;
  }
  return control_beats_all ? 0 : best;
}

std::string effect_text(const Experiment& experiment, std::span<const ArmTally> arms, size_t arm) {
  const stats::Effect effect = effect_of(arms, arm).value();
  return fmt::format("{} changes {} by {:+.3g} per user (95% interval {:+.3g} to {:+.3g})",
                     arm_label(arm), experiment.metric.event, effect.difference, effect.lo95,
                     effect.hi95);
}

}  // namespace

std::string arm_label(size_t arm) { return {static_cast<char>('A' + arm)}; }

store::Metric usual_metric(std::string event) {
  if (event == "retry") return {std::move(event), Aggregate::Sum, Goal::Lower};
  if (event == "return_visit") return {std::move(event), Aggregate::Any, Goal::Higher};
  return {std::move(event), Aggregate::Mean, Goal::Higher};
}

std::vector<ArmTally> tally(const store::ExperimentTotals& totals, const store::Metric& metric) {
  const auto found = totals.events.find(metric.event);
  const store::MetricTotals none{.arms = std::vector<store::ArmEvents>(totals.arms.size())};
  const store::MetricTotals& events = found == totals.events.end() ? none : found->second;
  std::vector<ArmTally> arms;
  arms.reserve(totals.arms.size());
  for (size_t arm = 0; arm < totals.arms.size(); ++arm) {
    arms.push_back(tally_arm(totals.arms[arm], events.arms[arm], metric.aggregate,
                             worst_value(events, metric)));
  }
  return arms;
}

int64_t count_users(std::span<const ArmTally> arms) {
  int64_t users = 0;
  for (const ArmTally& arm : arms) users += arm.users.assigned;
  return users;
}

stats::Sample counted_values(const ArmTally& arm) {
  stats::Sample values = arm.values;
  values.add(arm.worst, arm.counted_failures);
  return values;
}

std::optional<stats::Effect> effect_of(std::span<const ArmTally> arms, size_t arm) {
  if (arm == 0) return std::nullopt;
  return stats::measure_effect(counted_values(arms[0]), counted_values(arms[arm]),
                               static_cast<int>(arms.size()) - 1);
}

Finding judge_experiment(const Experiment& experiment, std::span<const ArmTally> arms) {
  Finding finding = check_split(experiment, arms);
  if (finding.verdict == Finding::Verdict::BrokenSplit && !experiment.winner) return finding;

  std::vector<std::string> figures;
  for (size_t arm = 1; arm < arms.size(); ++arm) {
    if (effect_of(arms, arm)) figures.push_back(effect_text(experiment, arms, arm));
  }
  for (size_t arm = 0; arm < arms.size(); ++arm) {
    const store::ArmUsers& users = arms[arm].users;
    if (users.failed_requests == 0) continue;
    figures.push_back(fmt::format("{} failed {} of its {} requests", arm_label(arm),
                                  users.failed_requests, users.requests));
  }

  std::string outcome = "no winner";
  finding.winner = experiment.ended_at ? std::optional<size_t>(experiment.winner)
                                       : find_winner(experiment, arms);
  if (finding.winner) {
    finding.verdict = Finding::Verdict::Winner;
    outcome = fmt::format("{} ({}) wins", arm_label(*finding.winner),
                          experiment.arms[*finding.winner].submission_id);
  }
  finding.summary = fmt::format("{} after {} users{}{}", outcome, count_users(arms),
                                figures.empty() ? "" : ": ", fmt::join(figures, "; "));
  return finding;
}

}  // namespace paddock::experiments
