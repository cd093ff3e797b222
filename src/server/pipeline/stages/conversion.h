#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "domain/protocol/job_event.h"
#include "server/pipeline/pipeline.h"

namespace paddock::pipeline {

// A running `paddock quantize`, followed a stage at a time. Destroying it kills a child; a
// cluster's Job goes on, for the next attempt to adopt. Each method throws the job's failure.
class Conversion {
 public:
  enum class Subject { Model, RewardModel, Judge };

  struct Listener {
    std::function<void(const protocol::JobNote&)> on_note = [](const auto&) {};
    std::function<void(const protocol::JobProgress&)> on_progress = [](const auto&) {};
    std::function<void(std::string_view)> on_wait = [](auto) {};  // see deploy::ClusterWork
  };

  // The Job that converts the subject and stores it. Nothing if a child of the server must do it:
  // without a cluster, and for a folder on the server's disk.
  static std::optional<deploy::TaskSpec> cluster_task(const Pipeline& pipeline,
                                                      const submission::Record& record,
                                                      Subject subject);

  // Returns when the job has said what it will make. Without an `output` that is all it does.
  Conversion(const Pipeline& pipeline, const submission::Record& record, Subject subject,
             const std::optional<Path>& output, Listener listener, std::stop_token stop);

  const protocol::JobPlan& plan() const { return *plan_; }

  // Writes the plan's revisions into the record's outcome. Throws Invalid if it has another.
  void pin(submission::Record& record) const;

  // Returns when the job has gone past `last`.
  void follow(protocol::JobStage last);

  // Waits until the artifact is made.
  artifacts::Manifest finish();

  // Waits until it is made and in the artifact store, and returns its key.
  std::string store();

  // The artifact, if the store had it before. Ask before following the job.
  std::optional<artifacts::Manifest> find_stored() const;

  // For a job whose artifact is not needed after all.
  void cancel() { task_->cancel(); }

 private:
  void await_plan();

  // False at the job's end, or at the first event of a stage after `last`, which is kept.
  bool take_event(protocol::JobStage last);

  void make_room_for_loss(const protocol::JobProgress& progress);

  const Pipeline& pipeline_;
  const submission::Record record_;
  Subject subject_;
  Path output_;  // empty if the job stores the artifact itself
  Listener listener_;
  std::stop_token stop_;
  std::unique_ptr<gateway::Reservation> room_;  // on the GPUs, while the loss is measured
  std::unique_ptr<deploy::Task> task_;
  std::optional<protocol::JobPlan> plan_;
  bool job_looks_in_store_ = false;
  std::optional<artifacts::Manifest> manifest_;
  std::optional<protocol::JobEvent> kept_;
};

}  // namespace paddock::pipeline
