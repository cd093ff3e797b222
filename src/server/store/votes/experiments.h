#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_names.h"
#include "domain/submission/status.h"
#include "server/store/database.h"

namespace paddock::store {

// What an experiment compares.
struct Metric {
  // How a user's events become one value. A user without events has 0, but no Mean.
  enum class Aggregate { Mean, Sum, Any };
  enum class Goal { Higher, Lower };

  std::string event;
  Aggregate aggregate = Aggregate::Mean;
  Goal goal = Goal::Higher;
};

struct Arm {
  std::string submission_id;
  double share = 0;
  std::optional<submission::Status> earlier_status;  // once the experiment has started
};

struct Experiment {
  enum class Status { Queued, Running, Finished, Cancelled };

  std::string id;
  std::string name;
  std::vector<Arm> arms;  // the first is the control
  Metric metric;
  bool stop_on_verdict = true;
  std::optional<int64_t> max_users;
  double max_days = 14;
  std::optional<Seconds> max_wait = Seconds(30);  // for text, before the request has failed

  std::string salt;  // makes its split independent of other experiments'
  std::string created_by;
  Time created_at;

  Status status = Status::Queued;
  std::optional<Time> started_at;
  std::optional<Time> ended_at;
  std::string end_reason;
  std::optional<int64_t> winner;  // an arm, once it has finished

  bool is_paused = false;  // not stored; see arena::note_pause

  bool counts_users() const { return status == Status::Running && !is_paused; }
};

inline constexpr auto kAggregateNames = enum_names<Metric::Aggregate>("mean", "sum", "any");
inline constexpr auto kGoalNames = enum_names<Metric::Goal>("higher", "lower");
inline constexpr auto kExperimentStatusNames =
    enum_names<Experiment::Status>("queued", "running", "finished", "cancelled");

// Puts it last in the queue. False, with nothing changed, if the id is taken.
bool insert_experiment(Sql& sql, const Experiment& experiment);

// Saves `status` and what follows it, and the arms' earlier statuses.
void save_progress(Sql& sql, const Experiment& experiment);

// With its users, events and looks.
void delete_experiment(Sql& sql, std::string_view id);

std::optional<Experiment> find_experiment(Sql& sql, std::string_view id);

// Both oldest first.
std::vector<std::string> experiment_ids(Sql& sql);
std::vector<std::string> experiment_ids(Sql& sql, Experiment::Status status);

// The running experiment, if it has the submission for an arm.
std::optional<Experiment> running_experiment_of(Sql& sql, std::string_view submission_id);

// Whether a queued or running experiment has the submission for an arm.
bool is_awaited_arm(Sql& sql, std::string_view submission_id);

// The experiments whose winning arm is this submission, oldest first.
std::vector<std::string> experiments_won_by(Sql& sql, std::string_view submission_id);

}  // namespace paddock::store
