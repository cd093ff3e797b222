#include "pipeline/pipeline.h"

#include <algorithm>
#include <array>

#include "pipeline/preview.h"
#include "pipeline/stages.h"
#include "store/jobs.h"

namespace paddock::pipeline {
namespace {

using submission::Stage;
using submission::StageState;
using submission::StageStatus;

constexpr Metrics::Name kStageSeconds{"paddock_stage_seconds", "How long pipeline stages took"};

// In the order of submission::Stage.
constexpr std::array kStages{fetch_stage, quantize_stage, quality_stage, reward_stage,
                             store_stage, deploy_stage,   stress_stage};

// Until it is stored, a model lies among the drafts of an attempt that is gone.
void forget_unstored_work(std::vector<StageState>& stages) {
  const auto store = std::ranges::find(stages, Stage::Store, &StageState::stage);
  if (store == stages.end() || store->is_over()) return;
  for (StageState& state : stages) state = {state.stage};
}

void run_stage(Run& run, StageState& state) {
  const std::string name(to_string(state.stage));
  state = {.stage = state.stage, .status = StageStatus::Running};
  run.save();

  const Stopwatch watch;
  const StageResult result = kStages.at(static_cast<size_t>(state.stage))(run);
  const double seconds = watch.elapsed().count();
  state = {
      .stage = state.stage, .status = result.status, .seconds = seconds, .summary = result.summary};
  if (result.status == StageStatus::Skipped) {
    run.log(fmt::format("{} skipped: {}", name, result.summary));
    return;
  }
  run.log(fmt::format("{} done in {:.1f} s: {}", name, seconds, result.summary));
  run.pipeline.metrics.observe_seconds(kStageSeconds, seconds, {{"stage", name}});
}

// A folder of drafts is named "<submission id>.<random>".
void remove_drafts_if(const Path& work_folder, const std::function<bool(const Path&)>& is_stale) {
  for (const auto& entry : std::filesystem::directory_iterator(work_folder)) {
    std::error_code taken_by_another;
    if (is_stale(entry.path().stem())) std::filesystem::remove_all(entry, taken_by_another);
  }
}

}  // namespace

void Pipeline::run(const lifecycle::Job& job, const std::stop_token& stop) const {
  make_folder(work_folder);
  remove_drafts_if(work_folder, [&](const Path& id) { return id == job.submission_id(); });
  Run run(*this, job, stop);
  const auto& stages = run.outcome.stages;
  if (const auto cut = std::ranges::find(stages, StageStatus::Running, &StageState::status);
      cut != stages.end()) {
    run.log(fmt::format("attempt {}: resuming, as {} did not finish", job.attempt(),
                        to_string(cut->stage)));
  }
  forget_unstored_work(run.outcome.stages);
  for (const std::string& warning : standing_warnings(run.spec)) run.warn(warning);
  for (StageState& state : run.outcome.stages) {
    if (!state.is_over()) run_stage(run, state);
  }
}

void Pipeline::remove_leftovers(store::Sql& sql) const {
  if (!std::filesystem::exists(work_folder)) return;
  remove_drafts_if(work_folder, [&](const Path& id) { return !store::has_job(sql, id.string()); });
}

}  // namespace paddock::pipeline
