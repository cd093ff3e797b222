#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "domain/stats/ab_test.h"
#include "server/store/votes/experiment_users.h"

// What an experiment's figures say.
namespace paddock::experiments {

// "A" for the control, then "B" and so on.
std::string arm_label(size_t arm);

// How events of this name are usually read: retries are counted and bad, for example.
store::Metric usual_metric(std::string event);

// One value for each user, in each arm.
std::vector<store::ArmTally> tally(const store::ExperimentTotals& totals,
                                   const store::Metric& metric);

int64_t count_users(std::span<const store::ArmTally> arms);

// The values that an arm is judged by: its answered users', and the worst for those whose last
// request failed. Whichever users an arm fails, that cannot improve them.
stats::Sample counted_values(const store::ArmTally& arm);

// Against the control, which has none itself.
std::optional<stats::Effect> effect_of(std::span<const store::ArmTally> arms, size_t arm);

struct Finding {
  enum class Verdict { Undecided, Winner, BrokenSplit };

  Verdict verdict = Verdict::Undecided;
  std::optional<size_t> winner;
  double split_p_value = 1;
  std::string summary;  // a sentence with the figures, and with no full stop
};

// The winner is the best of the arms that beat the control, or the control if it beats them all.
// An arm that is shown to fail many more requests than another is beaten by it on any metric. An
// experiment that has ended keeps the winner that it ended with.
Finding judge_experiment(const store::Experiment& experiment,
                         std::span<const store::ArmTally> arms);

}  // namespace paddock::experiments
