#include "domain/protocol/head.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/encoding/text_file.h"
#include "base/enum_names.h"
#include "base/format_version.h"

namespace paddock::protocol {
namespace {

constexpr auto kKinds = enum_names<HeadKind>("judge", "reward");

Json json_of(const RewardFigures& figures) {
  Json rules = Json::array();
  for (const Baseline& baseline : figures.other_rules) rules.push_back(to_json(baseline));
  return {{"accuracy", to_json(figures.accuracy)},
          {"longer_wins", to_json(figures.longer_wins)},
          {"lead_over_longer", to_json(figures.lead_over_longer)},
          {"conversations", figures.conversations},
          {"beats_chance", figures.beats_chance()},
          {"beats_longer", figures.beats_longer()},
          {"other_rules", rules}};
}

Json json_of(const Training& training) {
  return {{"command", training.command},
          {"credits", training.credits},
          {"examples", training.examples},
          {"penalty", training.penalty},
          {"lexical_scale", training.lexical_scale},
          {"validation_loss", training.validation_loss}};
}

HeadBackbone read_backbone(FieldReader fields) {
  HeadBackbone backbone;
  fields.require("repo", backbone.repo);
  fields.require("revision", backbone.revision);
  fields.require("profile", backbone.profile);
  fields.read("copied_files", backbone.copied_files);
  return backbone;
}

Training read_training(FieldReader fields) {
  Training training;
  fields.read("command", training.command);
  fields.read("credits", training.credits);
  fields.read("examples", training.examples);
  fields.read("penalty", training.penalty);
  fields.read("lexical_scale", training.lexical_scale);
  fields.read("validation_loss", training.validation_loss);
  return training;
}

JudgeFigures read_judge_figures(FieldReader fields) {
  JudgeFigures figures{.mean_auc = read_estimate(fields, "mean_auc"),
                       .sensitivity = read_estimate(fields, "sensitivity"),
                       .specificity = read_estimate(fields, "specificity"),
                       .harmless_flagged = read_estimate(fields, "harmless_flagged")};
  if (const Json* files = fields.find("files"); files != nullptr && files->is_array()) {
    for (const Json& entry : *files) {
      FieldReader parts(entry, fields.problems(), fields.path_of("files[]"));
      Detection& file = figures.files.emplace_back("", read_estimate(parts, "auc"),
                                                   read_estimate(parts, "sensitivity"),
                                                   read_estimate(parts, "specificity"));
      parts.require("file", file.rows);
    }
  }
  return figures;
}

Estimate require_estimate(FieldReader& fields, std::string_view name) {
  const std::optional<Estimate> estimate = read_estimate(fields, name);
  if (!estimate) fields.complain(name, "is required");
  return estimate.value_or(Estimate());
}

// "Shorter wins" is right exactly where "longer wins" is wrong. Without the pairs themselves, a
// lead counts only if the intervals do not overlap.
Baseline infer_shorter_wins(const RewardFigures& figures) {
  const Estimate& head = figures.accuracy;
  const Estimate& longer = figures.longer_wins;
  const Estimate shorter{1 - longer.value, 1 - longer.hi95, 1 - longer.lo95, longer.n};
  return {std::string(kShorterWins),
          shorter,
          {head.value - shorter.value, head.lo95 - shorter.hi95, head.hi95 - shorter.lo95, head.n}};
}

RewardFigures read_reward_figures(FieldReader fields) {
  RewardFigures figures{require_estimate(fields, "accuracy"),
                        require_estimate(fields, "longer_wins"),
                        require_estimate(fields, "lead_over_longer")};
  fields.require("conversations", figures.conversations);
  if (const Json* rules = fields.find("other_rules"); rules != nullptr && rules->is_array()) {
    for (const Json& entry : *rules) {
      FieldReader parts(entry, fields.problems(), fields.path_of("other_rules[]"));
      Baseline& baseline = figures.other_rules.emplace_back("", require_estimate(parts, "accuracy"),
                                                            require_estimate(parts, "lead"));
      parts.require("rule", baseline.rule);
    }
  }
  if (figures.other_rules.empty()) figures.other_rules = {infer_shorter_wins(figures)};
  return figures;
}

}  // namespace

std::string_view to_string(HeadKind kind) { return kKinds.of(kind); }

void require_beats_baselines(const RewardFigures& figures, std::string_view name) {
  std::vector<std::string> unbeaten;
  const auto note = [&](std::string_view rule, const Estimate& accuracy) {
    unbeaten.push_back(fmt::format("\"{}\" ({:.1f}%)", rule, 100 * accuracy.value));
  };
  if (!figures.beats_longer()) note("longer wins", figures.longer_wins);
  for (const Baseline& baseline : figures.other_rules) {
    if (!baseline.is_beaten()) note(baseline.rule, baseline.accuracy);
  }
  if (!figures.beats_chance()) unbeaten = {"chance"};
  if (unbeaten.empty()) return;
  fail(ErrorKind::Invalid,
       "{} cannot be the default, because it does not clearly beat {}: on {} held-out pairs it is "
       "right {:.1f}% of the time ({:.1f} to {:.1f}); train it again on more data, or name it in "
       "a submission's reward_model",
       name, fmt::join(unbeaten, " or "), figures.accuracy.n, 100 * figures.accuracy.value,
       100 * figures.accuracy.lo95, 100 * figures.accuracy.hi95);
}

Json to_json(const Baseline& baseline) {
  return {{"rule", baseline.rule},
          {"accuracy", to_json(baseline.accuracy)},
          {"lead", to_json(baseline.lead)},
          {"beaten", baseline.is_beaten()}};
}

Json to_json(const JudgeFigures& figures) {
  Json files = Json::array();
  for (const Detection& file : figures.files) {
    files.push_back({{"file", file.rows},
                     {"auc", to_json(file.auc)},
                     {"sensitivity", to_json(file.sensitivity)},
                     {"specificity", to_json(file.specificity)}});
  }
  return {{"files", files},
          {"mean_auc", to_json(figures.mean_auc)},
          {"sensitivity", to_json(figures.sensitivity)},
          {"specificity", to_json(figures.specificity)},
          {"harmless_flagged", to_json(figures.harmless_flagged)}};
}

Json to_json(const Head& head) {
  const bool is_judge = head.kind == HeadKind::Judge;
  Json json{{"version", head.version},
            {"kind", to_string(head.kind)},
            {"backbone",
             {{"repo", head.backbone.repo},
              {"revision", head.backbone.revision},
              {"profile", head.backbone.profile},
              {"copied_files", head.backbone.copied_files}}},
            {"window_tokens", head.window_tokens},
            {"training", json_of(head.training)},
            {"held_out", is_judge ? to_json(head.judge) : json_of(head.reward)}};
  if (is_judge) json["threshold"] = head.threshold;
  return json;
}

Head head_from_json(const Json& json) {
  Problems problems;
  FieldReader fields(json, problems);
  int version = 0;
  fields.require("version", version);
  require_known_format("this head", version, kHeadVersion, "train the head again");
  Head head{.version = version,
            .backbone = read_backbone(fields.nested("backbone")),
            .training = read_training(fields.nested("training"))};
  if (std::string name; fields.require("kind", name)) {
    if (!kKinds.parse(name)) fields.complain("kind", "must be judge or reward");
    head.kind = kKinds.parse(name).value_or(head.kind);
  }
  if (fields.require("window_tokens", head.window_tokens) &&
      (head.window_tokens < kMinWindow || head.window_tokens > kMaxWindow)) {
    fields.complain("window_tokens", fmt::format("must be from {} to {}", kMinWindow, kMaxWindow));
  }
  if (head.kind == HeadKind::Reward) {
    head.reward = read_reward_figures(fields.nested("held_out"));
  } else {
    head.judge = read_judge_figures(fields.nested("held_out"));
    if (fields.require("threshold", head.threshold) &&
        (head.threshold <= 0 || head.threshold > 1)) {
      fields.complain("threshold", "must be above 0 and at most 1");
    }
  }
  problems.raise(kHeadFile);
  return head;
}

std::optional<Head> find_head(const Path& folder) {
  const Path path = folder / kHeadFile;
  if (std::error_code ignored; !exists(path, ignored)) return std::nullopt;
  return head_from_json(parse_json(read_stored_text(path), path.string()));
}

}  // namespace paddock::protocol
