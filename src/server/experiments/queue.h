#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "server/lifecycle/gate.h"
#include "server/lifecycle/submissions.h"
#include "server/store/votes/experiment_users.h"

namespace paddock::experiments {

// Throws NotFound, with the nearest id.
store::Experiment get_experiment(store::Sql& sql, std::string_view id);

// Runs experiments one at a time, in the order they came. Arms are protected while theirs runs.
// Each change is one transaction, so any thread and any server may call.
class ExperimentQueue {
 public:
  ExperimentQueue(store::Database& database, lifecycle::Submissions& submissions,
                  const lifecycle::Gate& gate, const Clock& clock)
      : database_(database), submissions_(submissions), gate_(gate), clock_(clock) {}

  // Starts it at once if none runs. An arm may be an alias, whose present target is taken, or an
  // inactive submission, which is deployed for the experiment.
  void add(store::Experiment experiment, std::string_view actor);

  // Finishes a running experiment or cancels a queued one. One that has ended stays as it is.
  void stop(std::string_view id, std::string_view actor);

  // Throws Invalid unless it has ended.
  void remove(std::string_view id);

  // Looks at the running experiment, adds to its history and ends it if it is due.
  void advance();

 private:
  store::Look look_at(const store::Experiment& experiment) const;
  std::optional<std::string> unfit_arm(store::Sql& sql, const store::Experiment& experiment) const;
  std::optional<std::string> reason_to_end(const store::Experiment& experiment,
                                           const store::Look& look) const;
  void start_next(store::Sql& sql);
  void start(store::Sql& sql, store::Experiment experiment);
  void finish(store::Sql& sql, store::Experiment experiment, const store::Look& look,
              std::string reason);
  void cancel(store::Sql& sql, store::Experiment experiment, std::string reason);

  store::Database& database_;
  lifecycle::Submissions& submissions_;
  const lifecycle::Gate& gate_;
  const Clock& clock_;
};

}  // namespace paddock::experiments
