#include "server/pipeline/pipeline.h"

#include <algorithm>
#include <array>
#include <utility>

#include "server/pipeline/preview.h"
#include "server/pipeline/stages/stages.h"

namespace paddock::pipeline {
namespace {

using submission::Stage;
using submission::StageState;
using submission::StageStatus;

constexpr Metrics::Name kStageSeconds{"paddock_stage_seconds", "How long pipeline stages took"};

// In the order of submission::Stage.
constexpr std::array kStages{fetch_stage,  quantize_stage, quality_stage, reward_stage, store_stage,
                             deploy_stage, stress_stage,   safety_stage,  profile_stage};

StageResult call(Stage stage, Run& run) { return kStages.at(static_cast<size_t>(stage))(run); }

// One conversion process spans the stages up to Store, and it died with the last attempt. So the
// finished stages are replayed silently to start another, which resumes from the first one's files.
void regain_conversion(Run& run, Stage unfinished) {
  if (run.spec.kind != submission::Kind::Basic || unfinished > Stage::Store) return;
  for (const Stage stage : {Stage::Fetch, Stage::Quantize, Stage::Quality}) {
    if (stage < unfinished) call(stage, run);
  }
}

// An earlier release may have given other advice, after the semicolon.
bool has_warned(const Run& run, std::string_view warning) {
  const std::string_view finding = warning.substr(0, warning.find(';'));
  return std::ranges::any_of(run.outcome.warnings,
                             [&](const std::string& given) { return given.starts_with(finding); });
}

void run_stage(Run& run, StageState& state, bool is_first) {
  const std::string name(to_string(state.stage));
  run.begin_stage(state);
  if (is_first) regain_conversion(run, state.stage);
  const StageResult result = call(state.stage, run);
  // A stage that was stopped may have returned early, with half a result.
  if (run.stop.stop_requested()) fail(ErrorKind::Unavailable, "the {} stage was stopped", name);

  const double seconds = run.time_worked().count();
  const bool is_skipped = result.status == StageStatus::Skipped;
  run.end_stage({.stage = state.stage,
                 .status = result.status,
                 .seconds = seconds,
                 .summary = result.summary},
                is_skipped ? fmt::format("{} skipped: {}", name, result.summary)
                           : fmt::format("{} done in {:.1f} s: {}", name, seconds, result.summary),
                result.also_write);
  if (!is_skipped) run.pipeline.metrics.observe_seconds(kStageSeconds, seconds, {{"stage", name}});
}

}  // namespace

void Pipeline::run(const lifecycle::Job& job, const std::stop_token& stop) const try {
  Run run(*this, job, stop);
  const auto& stages = run.outcome.stages;
  if (const auto cut = std::ranges::find(stages, StageStatus::Running, &StageState::status);
      cut != stages.end()) {
    run.log(fmt::format("attempt {}: resuming, as {} did not finish", job.attempt(),
                        to_string(cut->stage)));
  }
  for (const std::string& warning : standing_warnings(run.spec)) {
    if (!has_warned(run, warning)) run.warn(warning);
  }
  bool is_first = true;
  for (StageState& state : run.outcome.stages) {
    if (!state.is_over()) run_stage(run, state, std::exchange(is_first, false));
  }
} catch (...) {
  // It may be the worker that hangs, and the next attempt must not meet it again.
  if (job.watchdog().has_fired()) gateway.release(job.submission_id());
  throw;
}

}  // namespace paddock::pipeline
