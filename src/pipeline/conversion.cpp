#include "pipeline/conversion.h"

#include <utility>

namespace paddock::pipeline {
namespace {

using protocol::JobStage;

// A repository goes as a URL, since the child would take "org/name" for a folder if there were one.
std::string unambiguous(const hub::ModelSource& source) {
  return source.is_folder() ? source.folder.string() : "https://huggingface.co/" + source.repo;
}

deploy::TaskSpec model_task(const Pipeline& pipeline, const submission::Record& record,
                            std::vector<std::string> arguments) {
  const submission::Spec& spec = record.spec;
  // The quality stage applies the limit, so that the card shows the loss that failed it.
  arguments.insert(arguments.end(), {"--expect=chat", "--profile=" + spec.profile, "--max-kl=1e9"});
  if (spec.base) arguments.push_back("--base=" + hub::to_string(*spec.base));
  if (spec.fix_mistral_regex) arguments.emplace_back("--fix-mistral-regex");
  if (spec.skips("quality")) arguments.emplace_back("--no-quality-check");
  if (!pipeline.options.calibrate) arguments.emplace_back("--no-calibration");
  return task_on_model(pipeline, std::move(arguments), spec.model, spec.upload,
                       record.outcome.model.revision, spec.hub_token);
}

// A reward model is small and decides between close candidates, so it keeps 8 bits.
deploy::TaskSpec reward_task(const Pipeline& pipeline, const submission::Record& record,
                             std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--expect=classifier", "--profile=q8", "--no-calibration",
                                     "--no-quality-check"});
  const submission::Reward& reward = record.spec.reward;
  return task_on_model(pipeline, std::move(arguments), reward.model, reward.upload,
                       record.outcome.reward.revision, record.spec.hub_token);
}

}  // namespace

deploy::TaskSpec task_on_model(const Pipeline& pipeline, std::vector<std::string> arguments,
                               const hub::ModelSource& source, const std::string& upload,
                               const std::string& pinned, const std::string& hub_token) {
  const std::string& revision = pinned.empty() ? source.revision : pinned;
  if (upload.empty() && !source.is_folder() && !revision.empty()) {
    arguments.push_back("--revision=" + revision);
  }
  arguments.emplace_back("--");
  arguments.push_back(upload.empty() ? unambiguous(source)
                                     : pipeline.uploads.folder_of(upload).string());
  deploy::TaskSpec task{.arguments = std::move(arguments),
                        .most_silence = pipeline.options.most_silence};
  if (!hub_token.empty()) task.secrets["HF_TOKEN"] = hub_token;
  return task;
}

Conversion::Conversion(const Pipeline& pipeline, const submission::Record& record, Subject subject,
                       const std::optional<Path>& output, Listener listener, std::stop_token stop)
    : output_(output.value_or(pipeline.work_folder / "dry-run")),
      listener_(std::move(listener)),
      stop_(std::move(stop)) {
  std::vector<std::string> arguments{"quantize", "--events", "-o", output_.string()};
  if (!output) arguments.emplace_back("--dry-run");
  const auto task_for = subject == Subject::Model ? model_task : reward_task;
  task_ = pipeline.deployer.run(task_for(pipeline, record, std::move(arguments)));
  while (!plan_) {
    if (!take_event(JobStage::Quality)) fail(ErrorKind::Internal, "the job ended without a plan");
  }
  if (!output) follow(JobStage::Quality);
}

void Conversion::follow(JobStage last) {
  while (take_event(last)) {
  }
}

artifacts::Manifest Conversion::finish() {
  follow(JobStage::Quality);
  return artifacts::read_manifest(output_);
}

bool Conversion::take_event(JobStage last) {
  std::optional<protocol::JobEvent> event = std::exchange(kept_, std::nullopt);
  while (!event) {
    const std::optional<std::string> line = task_->next_line(stop_);
    if (!line) return false;
    event = protocol::decode_job_event(*line);
  }
  if (const auto* plan = std::get_if<protocol::JobPlan>(&*event)) plan_ = *plan;
  if (const auto* note = std::get_if<protocol::JobNote>(&*event)) listener_.on_note(*note);
  if (const auto* progress = std::get_if<protocol::JobProgress>(&*event)) {
    if (progress->stage > last) {
      kept_ = event;
      return false;
    }
    listener_.on_progress(*progress);
  }
  return true;
}

}  // namespace paddock::pipeline
