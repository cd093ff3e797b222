#include "domain/protocol/job_event.h"

#include <nlohmann/json.hpp>

#include "base/enum_names.h"
#include "base/json/json.h"
#include "base/json/json_values.h"
#include "domain/protocol/bounded_numbers.h"

namespace paddock::protocol {
namespace {

constexpr auto kStageNames =
    enum_names<JobStage>("fetch", "calibrate", "quantize", "quality", "store");

Json json_of(const JobPlan& plan) {
  return {{"event", "plan"},
          {"revision", plan.revision},
          {"key", plan.key},
          {"architecture", plan.architecture},
          {"head", plan.head ? to_json(*plan.head) : Json()},
          {"base_pins", plan.base_pins},
          {"passes_through", plan.passes_through}};
}

Json json_of(const JobProgress& progress) {
  return {{"event", "progress"},
          {"stage", to_string(progress.stage)},
          {"done", progress.done},
          {"total", progress.total}};
}

Json json_of(const JobNote& note) {
  return {{"event", note.is_warning ? "warning" : "log"}, {"text", note.text}};
}

Json json_of(const JobResult& result) {
  return {{"event", "result"}, {"manifest", result.manifest}};
}

Json json_of(const JobFailure& failure) {
  return {{"event", "error"}, {"kind", to_string(failure.kind)}, {"message", failure.message}};
}

std::optional<JobEvent> event_of(const Json& json) {
  const auto text = [&](const char* name) { return json.at(name).get<std::string>(); };
  const std::string event = text("event");
  if (event == "plan") {
    const Json& head = member(json, "head");
    return JobPlan{text("revision"),
                   text("key"),
                   text("architecture"),
                   head.is_null() ? std::nullopt : std::optional(head_from_json(head)),
                   json.value("base_pins", Json::object()),
                   member(json, "passes_through") == true};
  }
  if (event == "log" || event == "warning") return JobNote{event == "warning", text("text")};
  if (event == "result") return JobResult{text("manifest")};
  if (event == "error") {
    return JobFailure{parse_error_kind(text("kind")).value_or(ErrorKind::Internal),
                      text("message")};
  }
  if (event != "progress") return {};
  const std::optional<JobStage> stage = kStageNames.parse(text("stage"));
  const std::optional<uint64_t> done = as_amount(json.at("done"));
  const std::optional<uint64_t> total = as_amount(json.at("total"));
  if (!stage || !done || !total) return {};
  return JobProgress{*stage, *done, *total};
}

}  // namespace

std::string_view to_string(JobStage stage) { return kStageNames.of(stage); }

std::string encode_job_event(const JobEvent& event) {
  return dump_json(std::visit([](const auto& held) { return json_of(held); }, event));
}

std::optional<JobEvent> decode_job_event(std::string_view line) {
  try {
    return event_of(parse_json(line, "an event"));
  } catch (const Error&) {
    return {};
  } catch (const Json::exception&) {
    return {};
  }
}

}  // namespace paddock::protocol
