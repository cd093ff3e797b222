#include "cli/commands/local/local_artifact.h"

#include "base/clock.h"
#include "base/format_version.h"
#include "base/strings.h"
#include "jobs/convert/head_files.h"

namespace paddock::cli {
namespace {

using protocol::JobStage;

std::string detail_of(const protocol::JobProgress& progress) {
  if (progress.stage == JobStage::Fetch || progress.stage == JobStage::Store) {
    return fmt::format("{} of {}", format_bytes(progress.done), format_bytes(progress.total));
  }
  if (progress.stage != JobStage::Quantize) {
    return fmt::format("layer {} of {}", progress.done, progress.total);
  }
  return fmt::format("{}M of {}M parameters", progress.done / 1'000'000,
                     progress.total / 1'000'000);
}

hub::ModelSource parse_as(convert::ModelKind kind, const std::string& model) {
  using enum convert::ModelKind;
  if (kind == Chat || kind == Backbone) return hub::parse_model(model);
  const bool ranks = kind == Classifier || model == protocol::kBuiltinRanker;
  return ranks ? convert::parse_reward_model(model) : convert::parse_judge(model);
}

bool is_artifact(const hub::ModelSource& model) {
  std::error_code ignored;
  if (!model.is_folder()) return false;
  if (exists(model.folder / artifacts::kWeightsFile, ignored)) return true;
  try {
    return artifacts::read_manifest(model.folder).recipe.container != artifacts::Container::Gguf;
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error&) {
    return false;  // a checkpoint may have another program's manifest.json
  }
}

}  // namespace

void show_job_event(const protocol::JobEvent& event, ProgressDisplay& display, Console& console) {
  if (const auto* progress = std::get_if<protocol::JobProgress>(&event)) {
    display.update(to_string(progress->stage),
                   static_cast<double>(progress->done) / static_cast<double>(progress->total),
                   detail_of(*progress));
  } else if (const auto* note = std::get_if<protocol::JobNote>(&event)) {
    display.clear();
    note->is_warning ? console.warn(note->text) : void(console.err.line(note->text));
  }
}

LocalArtifact::LocalArtifact(const Request& request, Console& console, const std::stop_token& stop)
    : copy_(request.model, artifacts::LocalCopy::Of::Artifact),
      source_(parse_as(request.kind, copy_.folder().string())),
      folder_(source_.folder) {
  if (request.kind != convert::ModelKind::Backbone && is_artifact(source_)) return;
  folder_ = scratch_.emplace().path() / "artifact";
  ProgressDisplay display(console.err);
  const Stopwatch since_start;
  const auto listener = [&](const protocol::JobEvent& event) {
    constexpr Seconds kUnremarkable{2};
    if (std::holds_alternative<protocol::JobNote>(event) || since_start.elapsed() > kUnremarkable) {
      show_job_event(event, display, console);
    }
  };
  convert::run_job(
      {.model = source_,
       .base = {.trusts_adapter = true},
       .hub = hub::Settings::from_environment(),
       .output = folder_,
       .profile = request.profile,
       .expected_kind = request.kind,
       .check_quality = false,
       .backend = {.engine = request.engine == protocol::Engine::Vllm ? protocol::Engine::Vllm
                                                                      : protocol::Engine::Native},
       .threads = request.threads},
      listener, stop);
}

}  // namespace paddock::cli
