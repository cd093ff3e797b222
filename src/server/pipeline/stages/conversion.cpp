#include "server/pipeline/stages/conversion.h"

#include <utility>

#include "base/enum_names.h"
#include "domain/protocol/judge.h"
#include "server/pipeline/stages/model_task.h"

namespace paddock::pipeline {
namespace {

using protocol::JobStage;
using Subject = Conversion::Subject;

constexpr auto kPurposes = enum_names<Subject>("quantize", "reward", "judge");

void add_engine(const submission::Spec& spec, std::vector<std::string>& arguments) {
  if (spec.engine == protocol::Engine::Auto) return;
  arguments.push_back(fmt::format("--engine={}", to_string(spec.engine)));
}

deploy::TaskSpec model_task(const Pipeline& pipeline, const submission::Record& record,
                            std::vector<std::string> arguments) {
  const submission::Spec& spec = record.spec;
  // The quality stage applies the limit, so that the card shows the loss that failed it.
  arguments.insert(arguments.end(), {"--expect=chat", "--profile=" + spec.profile, "--max-kl=1e9"});
  if (pipeline.options.keep_source) {
    arguments.push_back("--keep-source=" + pipeline.files_location);
  }
  if (!pipeline.deployer.is_remote()) {
    const auto budget = static_cast<double>(pipeline.gateway.memory_budget());
    arguments.push_back(fmt::format("--memory-budget={}", budget / 1e6));
  }
  add_engine(spec, arguments);
  if (spec.base) arguments.push_back("--base=" + hub::to_string(*spec.base));
  if (spec.tokenizer) arguments.push_back(tokenizer_argument(*spec.tokenizer));
  if (spec.fix_mistral_regex) arguments.emplace_back("--fix-mistral-regex");
  if (spec.skips("quality")) arguments.emplace_back("--no-quality-check");
  if (!pipeline.options.calibrate) arguments.emplace_back("--no-calibration");
  return owner_task(pipeline, record, std::move(arguments),
                    {spec.model, spec.upload, record.outcome.model.revision});
}

// A reward model is small and decides between close candidates, so it keeps 8 bits.
deploy::TaskSpec reward_task(const Pipeline& pipeline, const submission::Record& record,
                             std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--expect=classifier", "--profile=q8", "--no-calibration",
                                     "--no-quality-check"});
  add_engine(record.spec, arguments);
  const submission::Reward& reward = record.spec.reward;
  if (reward.is_builtin() || record.spec.awaits_ranker()) {
    // Like the default judge it is the server's own, and needs no rights of the submitter's.
    if (record.spec.awaits_ranker()) arguments.emplace_back("--fail-fast");
    arguments.emplace_back(protocol::kBuiltinRanker);
    return {.arguments = std::move(arguments), .stall_timeout = pipeline.options.stall_timeout};
  }
  const ModelChoice model{reward.model, reward.upload, record.outcome.reward.revision};
  const auto task_of = borrows_reward(pipeline, record) ? borrower_task : owner_task;
  return task_of(pipeline, record, std::move(arguments), model);
}

// The judge is the operator's choice, so it is not fetched with the submitter's hub token.
deploy::TaskSpec judge_task(const Pipeline& pipeline, std::vector<std::string> arguments) {
  arguments.insert(arguments.end(),
                   {"--expect=judge", "--profile=q8", "--no-calibration", "--no-quality-check"});
  if (const auto& model = pipeline.options.judge.model) {
    return operator_task(pipeline, std::move(arguments), {*model});
  }
  arguments.emplace_back(protocol::kDefaultJudge);
  return {.arguments = std::move(arguments), .stall_timeout = pipeline.options.stall_timeout};
}

deploy::TaskSpec task_for(const Pipeline& pipeline, const submission::Record& record,
                          Subject subject, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"quantize", "--events"});
  if (subject == Subject::Judge) return judge_task(pipeline, std::move(arguments));
  return (subject == Subject::Model ? model_task : reward_task)(pipeline, record,
                                                                std::move(arguments));
}

bool lies_on_server(const Pipeline& pipeline, const submission::Spec& spec, Subject subject) {
  const auto& judge = pipeline.options.judge.model;
  if (subject == Subject::Judge) return judge && judge->is_folder();
  if (subject == Subject::RewardModel) return spec.reward.model.is_folder();
  return spec.model.is_folder() || (spec.base && spec.base->is_folder()) ||
         (spec.tokenizer && spec.tokenizer->is_folder());
}

bool is_upload(const submission::Spec& spec, Subject subject) {
  if (subject == Subject::Judge) return false;
  return !(subject == Subject::Model ? spec.upload : spec.reward.upload).empty();
}

}  // namespace

std::optional<deploy::TaskSpec> Conversion::cluster_task(const Pipeline& pipeline,
                                                         const submission::Record& record,
                                                         Subject subject) {
  if (!pipeline.deployer.is_remote() || lies_on_server(pipeline, record.spec, subject))
    return std::nullopt;
  deploy::TaskSpec task =
      task_for(pipeline, record, subject, {"--store=" + pipeline.artifacts_location});
  // Fires before the watchdog, whose stop would leave a hung Job for the next attempt to adopt.
  task.stall_timeout *= 0.9;
  task.cluster_work = {record.id, std::string(kPurposes.of(subject))};
  if (subject == Subject::Judge) task.cluster_work->max_wait = pipeline.options.stall_timeout;
  return task;
}

Conversion::Conversion(const Pipeline& pipeline, const submission::Record& record, Subject subject,
                       const std::optional<Path>& output, Listener listener, std::stop_token stop)
    : pipeline_(pipeline),
      record_(record),
      subject_(subject),
      listener_(std::move(listener)),
      stop_(std::move(stop)) {
  std::optional<deploy::TaskSpec> job =
      output ? cluster_task(pipeline, record, subject) : std::nullopt;

  // A pod may wait long for a node, so what the hub can tell at once is asked from here.
  if (!output || (job && !is_upload(record.spec, subject))) {
    task_ = pipeline.deployer.run(task_for(pipeline, record, subject, {"--dry-run"}));
    await_plan();
    follow(JobStage::Store);
    if (!output) return;
    submission::Record pinned = record;
    pin(pinned);
    job = cluster_task(pipeline, pinned, subject);
  }

  if (job) {
    job->cluster_work->on_wait = listener_.on_wait;
    job_looks_in_store_ = !plan_;
  } else {
    output_ = *output;
    job = task_for(pipeline, record, subject, {"-o", output_.string()});
  }
  task_ = pipeline.deployer.run(*job);
  await_plan();
}

void Conversion::pin(submission::Record& record) const {
  if (subject_ == Subject::Judge) return;
  const bool is_model = subject_ == Subject::Model;
  std::string& pinned = (is_model ? record.outcome.model : record.outcome.reward).revision;
  if (!pinned.empty() && pinned != plan_->revision) {
    fail(ErrorKind::Invalid,
         "its {} has changed since it was submitted; make a new submission of what is there now",
         is_model ? "model" : "reward model");
  }
  pinned = plan_->revision;
  if (!is_model && borrows_reward(pipeline_, record)) {
    record.outcome.access.borrowed_reward = true;
    return;
  }
  record.outcome.access.commits.insert(pinned);
  record.note_read(plan_->base_pins);
}

std::optional<artifacts::Manifest> Conversion::find_stored() const {
  // An artifact that is in the store now may have been made by this Job, so it proves no reuse.
  return job_looks_in_store_ ? manifest_ : pipeline_.artifacts.find(plan_->key);
}

void Conversion::await_plan() {
  while (!plan_) {
    if (!take_event(JobStage::Store)) fail(ErrorKind::Internal, "the job ended without a plan");
  }
}

void Conversion::follow(JobStage last) {
  while (take_event(last)) {
  }
}

artifacts::Manifest Conversion::finish() {
  follow(JobStage::Quality);
  if (!output_.empty()) return artifacts::read_manifest(output_);
  if (!manifest_) fail(ErrorKind::Internal, "the job ended without a result; check its image");
  return *manifest_;
}

std::string Conversion::store() {
  follow(JobStage::Store);
  if (output_.empty()) return plan_->key;
  const auto on_progress = [&](uint64_t done, uint64_t total) {
    listener_.on_progress({JobStage::Store, done, total});
  };
  return pipeline_.artifacts.put(output_, {on_progress, stop_});
}

bool Conversion::take_event(JobStage last) {
  std::optional<protocol::JobEvent> event = std::exchange(kept_, std::nullopt);
  while (!event) {
    const std::optional<std::string> line = task_->next_line(stop_);
    if (!line) {
      room_.reset();
      return false;
    }
    event = protocol::decode_job_event(*line);
  }
  if (const auto* plan = std::get_if<protocol::JobPlan>(&*event)) {
    if (plan_ && plan_->key != plan->key) {
      cancel();
      fail(ErrorKind::Unavailable,
           "the Job would make another artifact than the server expects: the model has just "
           "changed, or their images are of different versions");
    }
    plan_ = *plan;
  }
  if (const auto* result = std::get_if<protocol::JobResult>(&*event)) {
    manifest_ = artifacts::manifest_from_json(parse_json(result->manifest, "the job's result"));
  }
  if (const auto* note = std::get_if<protocol::JobNote>(&*event)) listener_.on_note(*note);
  if (const auto* progress = std::get_if<protocol::JobProgress>(&*event)) {
    if (progress->stage > last) {
      kept_ = event;
      return false;
    }
    make_room_for_loss(*progress);
    listener_.on_progress(*progress);
  }
  return true;
}

// The first half of the stage runs the source's weights on the CPU, which may take many minutes,
// so workers keep their GPUs until that is nearly over. A job that finds no room uses the CPU.
void Conversion::make_room_for_loss(const protocol::JobProgress& progress) {
  const bool is_due = progress.stage == JobStage::Quality && progress.done < progress.total &&
                      5 * progress.done >= 2 * progress.total;
  if (!is_due || room_ || output_.empty()) return;
  uint64_t bytes = 0;
  std::error_code failure;
  // Its draft lies beside the output, and may be renamed meanwhile.
  for (std::filesystem::recursive_directory_iterator file(output_.parent_path(), failure), end;
       !failure && file != end; file.increment(failure)) {
    if (file->path().filename() != artifacts::kWeightsFile) continue;
    if (const uint64_t size = file->file_size(failure); !failure) bytes = std::max(bytes, size);
  }
  if (bytes != 0) room_ = pipeline_.gateway.reserve_for_job(record_, bytes, stop_);
}

}  // namespace paddock::pipeline
