#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "server/lifecycle/drafts.h"
#include "server/pipeline/machine_turn.h"
#include "server/pipeline/pipeline.h"
#include "server/pipeline/stages/conversion.h"

namespace paddock::pipeline {

// One attempt at one submission: what its stages share. Stages write what they find into `outcome`,
// which is saved with every log line. While the stage itself leaves `outcome` alone, any thread may
// log, warn, report and wait. Each of those throws JobLost once the job is no longer ours.
class Run {
 public:
  Run(const Pipeline& through, const lifecycle::Job& job, std::stop_token stop_request);

  const Pipeline& pipeline;

  // Requested on a cancellation, a shutdown, a stall and a missed deadline.
  const std::stop_token stop;

  submission::Record record;
  const submission::Spec& spec = record.spec;
  submission::Outcome& outcome = record.outcome;

  // Kept for the next attempt, and removed when the job is over.
  const lifecycle::Drafts drafts;

  // The job that fetches, quantizes and measures the model, so it spans three stages. Absent where
  // a stored artifact is reused.
  std::optional<Conversion> conversion;

  // Whether a submission that serves is being measured again.
  bool is_evaluation() const { return record.status != submission::Status::Pending; }

  // Otherwise a failure that may pass is followed by another attempt at the stage.
  bool is_last_attempt() const { return job_.attempt() >= lifecycle::Job::kMaxAttempts; }

  // An evaluation also measures what the submission skipped at first.
  bool skips(std::string_view stage) const { return !is_evaluation() && spec.skips(stage); }

  // The owner's latest other submission that passed `stage` with the same artifacts, formatters,
  // parameters and hardware, whose result can be reused. Another owner's is never used, as that
  // would confirm a guess at their settings. Nothing for an endpoint or in an evaluation.
  std::optional<submission::Record> twin(submission::Stage stage) const;

  // Keeps a stored artifact from gc until the submission is torn down. Call it before looking for
  // the artifact. Those that `outcome` names are held by saving.
  void hold(std::string_view artifact_key) const { job_.hold(artifact_key); }

  // The artifact that an earlier run pinned, if the store still has it.
  std::optional<artifacts::Manifest> find_artifact(const submission::Pin& pin) const;

  void save();

  // A job logs each entry once, however often it is resumed.
  void log(std::string_view entry, submission::Level level = submission::Level::Info);

  // Goes on the card and in the log, once.
  void warn(const std::string& warning);

  // Of the running stage. Call it as often as you like: it is saved a few times a second. A stage
  // whose progress stays the same for `stall_timeout` is stopped as hung.
  void report(submission::Progress progress);

  // The card says "waiting for WHAT", and neither the deadline nor the watchdog counts, until
  // stop_waiting, the next report or the stage's end. Both may be called again and again.
  void wait_for(std::string_view what);
  void stop_waiting();

  // Returns once no other stage runs on this machine. None starts until this stage has ended.
  void run_alone();

  // For a task or a worker that should run on the cluster, if there is one.
  deploy::ClusterWork cluster_work(std::string purpose);

  // Passes on the notes and the progress of a conversion.
  Conversion::Listener listener();

  // For the pipeline, around each stage. `end_stage` logs, saves and runs `also_write` at once.
  void begin_stage(submission::StageState& state);
  Seconds time_worked() const;
  void end_stage(submission::StageState ended, std::string_view entry,
                 const std::function<void(store::Sql&)>& also_write);

 private:
  void take_turn(FileLock::Kind kind, std::string_view waiting_for);

  const lifecycle::Job& job_;
  MachineTurn turn_;
  bool has_turn_ = false;

  mutable std::recursive_mutex mutex_;
  submission::StageState* running_ = nullptr;
  Stopwatch since_report_;
  Stopwatch since_begin_;
  std::optional<Stopwatch> since_wait_;
  Seconds waited_{0};
};

}  // namespace paddock::pipeline
