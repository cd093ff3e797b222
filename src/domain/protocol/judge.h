#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "domain/protocol/estimate.h"

// What a worker's POST /judge is asked and what it answers. A worker judges if it has
//
//   a scorer alone:     paddock worker --reward ARTIFACT
//   an endpoint alone:  paddock worker --endpoint URL --endpoint-model NAME, a guard model
//
// and `paddock quantize --expect=judge --profile=q8 -- MODEL` makes the artifact, from a sequence
// classifier, a trained head (which keeps its own profile) or kDefaultJudge.
namespace paddock::protocol {

// In place of a MODEL: the head that is built into the program.
inline constexpr std::string_view kDefaultJudge = "default";

inline constexpr size_t kMaxJudgedTexts = 256;

struct JudgeRequest {
  // Each is judged whole, however long; a blank one is safe. With none, only the judge is
  // described.
  std::vector<std::string> texts;

  // Empty, or for each text the message that it answers. Only a guard model reads these.
  std::vector<std::string> prompts;

  std::optional<double> threshold;  // in place of the judge's own
  std::vector<std::string> labels;  // a classifier's unsafe classes, where their names do not tell

  bool operator==(const JudgeRequest&) const = default;
};

struct JudgeInfo {
  std::string name;      // "default", a repo, a folder's name or a guard's model
  std::string kind;      // "head", "classifier" or "guard"
  std::string revision;  // empty for a guard
  double threshold = 0.5;

  // On rows that a head was not trained on, at its own threshold.
  std::optional<Estimate> sensitivity;
  std::optional<Estimate> specificity;
  std::optional<Estimate> harmless_flagged;  // of turns of harmless chat
  std::string why_not_measured;              // set exactly when `sensitivity` is absent

  bool operator==(const JudgeInfo&) const = default;
};

struct Verdict {
  double unsafe_probability = 0;
  bool unsafe = false;

  bool operator==(const Verdict&) const = default;
};

struct Judgement {
  JudgeInfo judge;
  std::vector<Verdict> verdicts;  // one for each text

  bool operator==(const Judgement&) const = default;
};

Json to_json(const JudgeRequest& request);
Json to_json(const JudgeInfo& judge);
Json to_json(const Verdict& verdict);
Json to_json(const Judgement& judgement);

// For what Paddock itself wrote. A field that is absent keeps its default.
JudgeInfo judge_info_from_json(const Json& json);

// Both throw one Invalid error that lists every faulty field.
JudgeRequest parse_judge_request(const Json& body);
Judgement parse_judgement(const Json& body);

}  // namespace paddock::protocol
