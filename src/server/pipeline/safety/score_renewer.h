#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "server/lifecycle/jobs/leadership.h"
#include "server/lifecycle/jobs/periodic.h"
#include "server/pipeline/pipeline.h"
#include "server/store/stamps.h"

namespace paddock::pipeline {

// Queues the safety stage again for each serving submission whose score the gate wants renewed,
// while this server leads. Those that no app is waiting for go one at a time, when the queue is
// idle. As it starts, it logs the aliases that are held.
class ScoreRenewer {
 public:
  ScoreRenewer(const Pipeline& pipeline, const Clock& clock,
               const lifecycle::Leadership& leadership);
  ScoreRenewer(const ScoreRenewer&) = delete;
  ScoreRenewer& operator=(const ScoreRenewer&) = delete;
  ~ScoreRenewer();

 private:
  // A renewal that fails, or is cancelled, is tried again after ever longer waits.
  struct Backoff {
    Time until;
    Seconds next_wait{60};
    int conversations = 0;  // in the score at the last try
  };

  bool check_scores_against_judge();
  void check_released_scores(const std::string& judge_artifact);
  void mark_scores_of_other_revisions(const std::string& revision);
  void mark(const submission::Record& seen, const submission::SafetyResult& marked,
            const std::string& entry);
  bool may_renew_now(const submission::Record& record, Time now);
  void report_held_aliases() const;
  void renew_due_scores();
  void renew(const std::string& id, Time now);

  const Pipeline& pipeline_;
  const Clock& clock_;
  const lifecycle::Gate& gate_;
  std::stop_source stop_;
  bool has_checked_judge_ = false;
  std::map<std::string, store::Stamp> settled_;  // as they were when they needed nothing
  std::map<std::string, Backoff> backoffs_;
  std::optional<lifecycle::Periodic> renewing_;
};

}  // namespace paddock::pipeline
