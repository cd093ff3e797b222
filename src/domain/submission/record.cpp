#include "domain/submission/record.h"

#include "base/enum_names.h"
#include "base/json/json_values.h"

namespace paddock::submission {
namespace {

constexpr auto kStageNames = enum_names<Stage>("fetch", "quantize", "quality", "reward", "store",
                                               "deploy", "stress", "safety", "profile");
constexpr auto kStageStatusNames =
    enum_names<StageStatus>("waiting", "running", "done", "skipped", "failed");
constexpr auto kLevelNames = enum_names<Level>("INFO", "WARNING", "ERROR");

// Absent fields read as null, so that a later version can add some without a migration.
template <typename Read>
auto if_present(const Json& object, const char* name, Read read) {
  const Json& found = member(object, name);
  return found.is_null() ? std::nullopt : std::optional(read(found));
}

Stage read_stage_name(const Json& name) {
  return kStageNames.parse(name.get<std::string>()).value();
}

Json write_progress(const Progress& progress) {
  return {{"task", progress.task},
          {"done", progress.done},
          {"total", progress.total},
          {"unit", progress.unit}};
}

Progress read_progress(const Json& json) {
  return {json.at("task"), json.at("done"), json.at("total"), json.at("unit")};
}

Json write_stage(const StageState& state) {
  return {{"name", to_string(state.stage)},
          {"status", kStageStatusNames.of(state.status)},
          {"seconds", or_null(state.seconds)},
          {"progress", or_null(state.progress, write_progress)},
          {"summary", state.summary}};
}

StageState read_stage(const Json& json) {
  return {.stage = read_stage_name(json.at("name")),
          .status = kStageStatusNames.parse(json.at("status").get<std::string>()).value(),
          .seconds = if_present(json, "seconds", [](const Json& it) { return it.get<double>(); }),
          .progress = if_present(json, "progress", read_progress),
          .summary = json.at("summary")};
}

Json write_failure(const Failure& failure) {
  return {{"stage", or_null(failure.stage, [](Stage stage) { return to_string(stage); })},
          {"kind", to_string(failure.kind)},
          {"message", failure.message}};
}

Failure read_failure(const Json& json) {
  return {if_present(json, "stage", read_stage_name),
          parse_error_kind(json.at("kind").get<std::string>()).value(), json.at("message")};
}

Json write_pin(const Pin& pin) { return {{"revision", pin.revision}, {"artifact", pin.artifact}}; }
Pin read_pin(const Json& json) { return {json.at("revision"), json.at("artifact")}; }

Json write_access(const SourceAccess& access) {
  return {{"commits", access.commits},
          {"used_own_token", access.used_own_token},
          {"borrowed_reward", access.borrowed_reward}};
}

SourceAccess read_access(const Json& json) {
  return {json.at("commits"), json.at("used_own_token"), json.at("borrowed_reward")};
}

Json write_sample(const Sample& sample) {
  return {{"message", sample.message}, {"reply", sample.reply}};
}

Sample read_sample(const Json& json) { return {json.at("message"), json.at("reply")}; }

Json write_hardware(const Hardware& hardware) {
  return {{"cpu", hardware.cpu},
          {"threads", hardware.threads},
          {"engine", hardware.engine},
          {"gpu", hardware.gpu},
          {"gpus", hardware.gpus}};
}

Hardware read_hardware(const Json& json) {
  return {json.at("cpu"), json.at("threads"), json.at("engine"), json.value("gpu", ""),
          json.value("gpus", 0)};
}

}  // namespace

std::string_view to_string(Stage stage) { return kStageNames.of(stage); }
std::string_view to_string(Level level) { return kLevelNames.of(level); }
std::optional<Level> parse_level(std::string_view name) { return kLevelNames.parse(name); }

std::vector<StageState> stages_of(Kind kind) {
  using enum Stage;
  if (kind == Kind::Blend) return {};
  if (kind == Kind::Endpoint) return {{Fetch}, {Reward}, {Deploy}, {Stress}, {Safety}, {Profile}};
  return {{Fetch},  {Quantize}, {Quality}, {Reward}, {Store},
          {Deploy}, {Stress},   {Safety},  {Profile}};
}

Failure Outcome::interrupt(Failure cause) {
  for (StageState& state : stages) {
    if (state.status != StageStatus::Running) continue;
    state.status = StageStatus::Failed;
    state.progress.reset();
    cause.stage = state.stage;
  }
  return cause;
}

hub::Pins Record::pins() const {
  hub::Pins all = outcome.pins;
  // Up to database 10, an adapter's base was in the manifest alone.
  if (all.empty() && outcome.manifest && outcome.manifest->recipe.base) {
    const artifacts::Source& base = *outcome.manifest->recipe.base;
    all[spec.base ? hub::to_string(*spec.base) : base.repo] = base.revision;
  }
  const auto pin_folder = [&](const hub::ModelSource& source, const Pin& found) {
    if (source.is_folder() && !found.revision.empty()) all[source.folder] = found.revision;
  };
  pin_folder(spec.model, outcome.model);
  pin_folder(spec.reward.model, outcome.reward);
  // Once every source has been opened, the others that it was given are of no more use.
  if (status == Status::Pending || status == Status::Failed)
    all.insert(spec.pins.begin(), spec.pins.end());
  return all;
}

void Record::note_read(const hub::Pins& sources) {
  for (const auto& [name, revision] : sources) {
    outcome.pins.emplace(name, revision);
    outcome.access.commits.insert(revision);
  }
  outcome.access.used_own_token |= !spec.hub_token.empty();
}

Spec Record::pinned_spec() const {
  const auto pin = [](hub::ModelSource& source, const std::string& upload, const Pin& found) {
    if (source.is_folder() || !upload.empty() || found.revision.empty()) return;
    source.revision = found.revision;
  };
  Spec pinned = spec;
  pin(pinned.model, spec.upload, outcome.model);
  pin(pinned.reward.model, spec.reward.upload, outcome.reward);
  pinned.pins = pins();
  return pinned;
}

Json to_json(const Outcome& outcome) {
  const auto write_result = [](const auto& result) { return to_json(result); };
  Json stages = Json::array();
  for (const StageState& state : outcome.stages) stages.push_back(write_stage(state));
  return {{"stages", stages},
          {"failure", or_null(outcome.failure, write_failure)},
          {"warnings", outcome.warnings},
          {"model", write_pin(outcome.model)},
          {"reward", write_pin(outcome.reward)},
          {"pins", outcome.pins},
          {"access", write_access(outcome.access)},
          {"endpoint_tokenizer", outcome.endpoint_tokenizer},
          {"manifest", or_null(outcome.manifest, artifacts::to_json)},
          {"stress", or_null(outcome.stress, write_result)},
          {"safety", or_null(outcome.safety, write_result)},
          {"profile", or_null(outcome.profile, write_result)},
          {"sample", or_null(outcome.sample, write_sample)},
          {"hardware", or_null(outcome.hardware, write_hardware)}};
}

Outcome outcome_from_json(const Json& json) {
  Outcome outcome{.failure = if_present(json, "failure", read_failure),
                  .warnings = json.at("warnings"),
                  .model = read_pin(json.at("model")),
                  .reward = read_pin(json.at("reward")),
                  .pins = json.value("pins", Json::object()),
                  .access = if_present(json, "access", read_access).value_or(SourceAccess()),
                  .endpoint_tokenizer = json.at("endpoint_tokenizer"),
                  .manifest = if_present(json, "manifest", artifacts::manifest_from_json),
                  .stress = stress_from_json(member(json, "stress")),
                  .safety = safety_from_json(member(json, "safety")),
                  .profile = profile_from_json(member(json, "profile")),
                  .sample = if_present(json, "sample", read_sample),
                  .hardware = if_present(json, "hardware", read_hardware)};
  for (const Json& state : json.at("stages")) outcome.stages.push_back(read_stage(state));
  return outcome;
}

}  // namespace paddock::submission
