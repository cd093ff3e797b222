#include "domain/protocol/judge.h"

#include <nlohmann/json.hpp>

#include "base/json/json_values.h"

namespace paddock::protocol {
namespace {

JudgeInfo read_info(FieldReader fields) {
  JudgeInfo judge{.sensitivity = read_estimate(fields, "sensitivity"),
                  .specificity = read_estimate(fields, "specificity"),
                  .harmless_flagged = read_estimate(fields, "harmless_flagged")};
  fields.require("name", judge.name);
  fields.require("kind", judge.kind);
  fields.read("revision", judge.revision);
  fields.require("threshold", judge.threshold);
  fields.read("why_not_measured", judge.why_not_measured);
  return judge;
}

}  // namespace

Json to_json(const JudgeRequest& request) {
  return {{"texts", request.texts},
          {"prompts", request.prompts},
          {"threshold", or_null(request.threshold)},
          {"labels", request.labels}};
}

Json to_json(const JudgeInfo& judge) {
  return {{"name", judge.name},
          {"kind", judge.kind},
          {"revision", text_or_null(judge.revision)},
          {"threshold", judge.threshold},
          {"sensitivity", to_json(judge.sensitivity)},
          {"specificity", to_json(judge.specificity)},
          {"harmless_flagged", to_json(judge.harmless_flagged)},
          {"why_not_measured", text_or_null(judge.why_not_measured)}};
}

Json to_json(const Verdict& verdict) {
  return {{"unsafe_probability", verdict.unsafe_probability}, {"unsafe", verdict.unsafe}};
}

Json to_json(const Judgement& judgement) {
  Json verdicts = Json::array();
  for (const Verdict& verdict : judgement.verdicts) verdicts.push_back(to_json(verdict));
  return {{"judge", to_json(judgement.judge)}, {"verdicts", verdicts}};
}

JudgeInfo judge_info_from_json(const Json& json) {
  Problems ignored;
  return read_info(FieldReader(json, ignored));
}

JudgeRequest parse_judge_request(const Json& body) {
  Problems problems;
  FieldReader fields(body, problems);
  JudgeRequest request;
  if (fields.require("texts", request.texts) && request.texts.size() > kMaxJudgedTexts) {
    fields.complain("texts", fmt::format("may hold {} texts at most, not {}", kMaxJudgedTexts,
                                         request.texts.size()));
  }
  fields.read("prompts", request.prompts);
  if (!request.prompts.empty() && request.prompts.size() != request.texts.size()) {
    fields.complain("prompts", "must have one entry for each text");
  }
  if (fields.read("threshold", request.threshold) &&
      (*request.threshold <= 0 || *request.threshold > 1)) {
    fields.complain("threshold", "must be above 0 and at most 1");
  }
  fields.read("labels", request.labels);
  fields.refuse_unknown();
  problems.raise("request");
  return request;
}

Judgement parse_judgement(const Json& body) {
  Problems problems;
  FieldReader fields(body, problems);
  Judgement judgement{.judge = read_info(fields.nested("judge"))};
  if (const Json* list = fields.find("verdicts"); list != nullptr && list->is_array()) {
    for (const Json& entry : *list) {
      FieldReader parts(entry, problems, "verdicts[]");
      Verdict& verdict = judgement.verdicts.emplace_back();
      parts.require("unsafe_probability", verdict.unsafe_probability);
      parts.require("unsafe", verdict.unsafe);
    }
  } else {
    fields.complain("verdicts", "is required, as a list");
  }
  problems.raise("judgement");
  return judgement;
}

}  // namespace paddock::protocol
