#include "server/pipeline/run.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "server/store/models/holdings.h"
#include "server/store/models/submissions.h"

namespace paddock::pipeline {
namespace {

using submission::Record;
using submission::Stage;
using submission::StageState;
using submission::StageStatus;

constexpr Seconds kReportInterval{0.25};
constexpr std::string_view kWaitingFor = "waiting for ";

std::string unit_of(protocol::JobStage stage) {
  if (stage == protocol::JobStage::Fetch || stage == protocol::JobStage::Store) return "bytes";
  return stage == protocol::JobStage::Quantize ? "parameters" : "layers";
}

bool replies_alike(const Record& one, const Record& other) {
  return one.outcome.model.artifact == other.outcome.model.artifact &&
         one.outcome.reward.artifact == other.outcome.reward.artifact &&
         one.outcome.hardware == other.outcome.hardware && one.spec.params == other.spec.params &&
         one.spec.formatter == other.spec.formatter &&
         one.spec.chat_template_kwargs == other.spec.chat_template_kwargs &&
         one.spec.reward_tokens == other.spec.reward_tokens &&
         one.spec.reward_formatter == other.spec.reward_formatter;
}

// A resubmission spells out defaults that its original left to the model.
Record with_defaults(Record record) {
  const auto& manifest = record.outcome.manifest;
  if (manifest) record.spec.fill_defaults(manifest->model.has_chat_template);
  return record;
}

bool has_passed(const Record& record, Stage stage) {
  return std::ranges::any_of(record.outcome.stages, [&](const StageState& state) {
    return state.stage == stage && state.status == StageStatus::Done;
  });
}

}  // namespace

Run::Run(const Pipeline& through, const lifecycle::Job& job, std::stop_token stop_request)
    : pipeline(through),
      stop(std::move(stop_request)),
      record(job.record()),
      drafts(through.work_folder, job.submission_id()),
      job_(job),
      turn_(through.work_folder, stop) {
  record.spec.hub_token = job.hub_token();
}

std::optional<Record> Run::twin(Stage stage) const {
  if (is_evaluation() || outcome.model.artifact.empty()) return std::nullopt;
  const Record own = with_defaults(record);
  for (const std::string& id : store::holders_of(pipeline.database, outcome.model.artifact)) {
    std::optional<Record> other = store::find_submission(pipeline.database, id);
    if (id == record.id || other->owner.name != record.owner.name || !has_passed(*other, stage))
      continue;
    if (replies_alike(own, with_defaults(*other))) return other;
  }
  return std::nullopt;
}

std::optional<artifacts::Manifest> Run::find_artifact(const submission::Pin& pin) const {
  if (pin.artifact.empty()) return std::nullopt;
  hold(pin.artifact);
  return pipeline.artifacts.find(pin.artifact);
}

void Run::save() {
  const std::scoped_lock lock(mutex_);
  job_.save(outcome);
}

void Run::log(std::string_view entry, submission::Level level) {
  const std::scoped_lock lock(mutex_);
  if (job_.save(outcome, level, entry)) log::info("{}: {}", record.id, entry);
}

void Run::warn(const std::string& warning) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::contains(outcome.warnings, warning)) return;
  outcome.warnings.push_back(warning);
  log(warning, submission::Level::Warning);
}

void Run::report(submission::Progress progress) {
  const std::scoped_lock lock(mutex_);
  if (running_ == nullptr || running_->progress == progress) return;
  stop_waiting();
  job_.watchdog().note_progress();
  const bool is_new_task = !running_->progress || running_->progress->task != progress.task;
  running_->progress = std::move(progress);
  if (!is_new_task && since_report_.elapsed() < kReportInterval) return;
  save();
  since_report_.restart();
}

deploy::ClusterWork Run::cluster_work(std::string purpose) {
  return {record.id, std::move(purpose),
          [this](std::string_view what) { what.empty() ? stop_waiting() : wait_for(what); }};
}

void Run::wait_for(std::string_view what) {
  const std::scoped_lock lock(mutex_);
  const submission::Progress waiting{.task = fmt::format("{}{}", kWaitingFor, what)};
  if (running_ == nullptr || running_->progress == waiting) return;
  job_.watchdog().set_waiting(true);
  if (!since_wait_) since_wait_.emplace();
  running_->progress = waiting;
  log(fmt::format("{} is {}", to_string(running_->stage), waiting.task));
}

void Run::stop_waiting() {
  const std::scoped_lock lock(mutex_);
  if (!since_wait_) return;
  waited_ += since_wait_->elapsed();
  since_wait_.reset();
  job_.watchdog().set_waiting(false);
  running_->progress.reset();
  save();
}

void Run::run_alone() { take_turn(FileLock::Kind::Exclusive, "other stages to end"); }

void Run::take_turn(FileLock::Kind kind, std::string_view waiting_for) {
  if (!pipeline.options.is_one_machine) return;
  turn_.take(kind, [&] { wait_for(waiting_for); });
  has_turn_ = true;
  stop_waiting();
}

void Run::begin_stage(StageState& state) {
  {
    const std::scoped_lock lock(mutex_);
    state = {.stage = state.stage, .status = StageStatus::Running};
    running_ = &state;
    since_begin_.restart();
    waited_ = Seconds(0);
    job_.watchdog().begin_stage(std::string(to_string(state.stage)));
    save();
  }
  // One conversion process spans several stages, so it keeps its turn between them.
  const bool goes_on = state.stage == Stage::Quantize || state.stage == Stage::Quality;
  if (!has_turn_ || !goes_on) take_turn(FileLock::Kind::Shared, "a profile to end");
}

Seconds Run::time_worked() const {
  const std::scoped_lock lock(mutex_);
  return since_begin_.elapsed() - waited_ - (since_wait_ ? since_wait_->elapsed() : Seconds(0));
}

void Run::end_stage(StageState ended, std::string_view entry,
                    const std::function<void(store::Sql&)>& also_write) {
  const std::scoped_lock lock(mutex_);
  stop_waiting();
  *std::exchange(running_, nullptr) = std::move(ended);
  job_.end_stage(outcome, entry, also_write);
  log::info("{}: {}", record.id, entry);
}

Conversion::Listener Run::listener() {
  return {.on_note =
              [this](const protocol::JobNote& note) {
                note.is_warning ? warn(note.text) : log(note.text);
              },
          .on_progress =
              [this](const protocol::JobProgress& progress) {
                report({std::string(to_string(progress.stage)), progress.done, progress.total,
                        unit_of(progress.stage)});
              },
          .on_wait = cluster_work("").on_wait};
}

}  // namespace paddock::pipeline
