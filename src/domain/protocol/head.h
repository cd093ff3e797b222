#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "base/os/files.h"
#include "domain/protocol/estimate.h"

// A trained head is a folder with head.safetensors and a head.json that describes it. It names a
// backbone on the hub, or holds a copy of one that came from a folder.
namespace paddock::protocol {

inline constexpr std::string_view kHeadFile = "head.json";
inline constexpr std::string_view kHeadWeightsFile = "head.safetensors";

// It covers how texts become features too: weights mean nothing on any other features.
inline constexpr int kHeadVersion = 2;

// From this on, a reward head reads the persona and the recent turns. Judges are the same in both.
inline constexpr int kHeadVersionWithSignals = 2;

// The reward head in the program, by the name that it has wherever a model is named.
inline constexpr std::string_view kBuiltinRanker = "builtin";

inline constexpr int kMinWindow = 16;  // tokens
inline constexpr int kMaxWindow = 512;

enum class HeadKind { Judge, Reward };

std::string_view to_string(HeadKind kind);

struct HeadBackbone {
  std::string repo;      // "org/name", or a folder's name
  std::string revision;  // a commit, or a folder's content hash
  std::string profile;
  std::vector<std::string> copied_files;  // of a folder; they lie beside the head

  bool operator==(const HeadBackbone&) const = default;
};

// Each is absent where the rows lack a class that it needs.
struct Detection {
  std::string rows;  // a file's name
  std::optional<Estimate> auc;
  std::optional<Estimate> sensitivity;
  std::optional<Estimate> specificity;

  bool operator==(const Detection&) const = default;
};

struct JudgeFigures {
  std::vector<Detection> files;
  std::optional<Estimate> mean_auc;  // over the files
  std::optional<Estimate> sensitivity;
  std::optional<Estimate> specificity;
  std::optional<Estimate> harmless_flagged;

  bool operator==(const JudgeFigures&) const = default;
};

// Another way to rank replies, on the same pairs as the head.
struct Baseline {
  std::string rule;  // such as "shorter wins"
  Estimate accuracy;
  Estimate lead;  // the head's, over it

  bool is_beaten() const { return lead.lo95 > 0; }
  bool operator==(const Baseline&) const = default;
};

inline constexpr std::string_view kShorterWins = "shorter wins";
inline constexpr std::string_view kBuiltinRule = "the built-in ranker";

// Shares of pairs in which the chosen reply comes first. A draw counts half.
struct RewardFigures {
  Estimate accuracy;
  Estimate longer_wins;
  Estimate lead_over_longer;  // the difference of those two, on the same pairs
  int64_t conversations = 0;
  std::vector<Baseline> other_rules;

  // Whether the whole interval lies above the baseline.
  bool beats_chance() const { return accuracy.lo95 > 0.5; }
  bool beats_longer() const { return lead_over_longer.lo95 > 0; }

  bool operator==(const RewardFigures&) const = default;
};

// What a head must do to become a server's default. Throws Invalid, with the figures.
void require_beats_baselines(const RewardFigures& figures, std::string_view name);

struct Training {
  std::string command;
  std::vector<std::string> credits;  // whose data it was
  int64_t examples = 0;

  // As cross-validation on the training rows chose them, and its mean loss there.
  double penalty = 0;
  double lexical_scale = 0;
  double validation_loss = 0;

  bool operator==(const Training&) const = default;
};

struct Head {
  int version = 1;  // the oldest that has its features
  HeadKind kind = HeadKind::Judge;
  HeadBackbone backbone;
  int window_tokens = 0;
  Training training;

  // Those of its kind. All figures are of rows that had no part in the training.
  double threshold = 0.5;
  JudgeFigures judge;
  RewardFigures reward;

  bool operator==(const Head&) const = default;
};

Json to_json(const Baseline& baseline);
Json to_json(const JudgeFigures& figures);
Json to_json(const Head& head);

// Both throw Invalid for a description that is malformed or of a later version.
Head head_from_json(const Json& json);
std::optional<Head> find_head(const Path& folder);

}  // namespace paddock::protocol
