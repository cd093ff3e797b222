#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "domain/submission/results.h"
#include "domain/submission/spec.h"
#include "domain/submission/status.h"
#include "storage/artifacts/manifest.h"

namespace paddock::submission {

// The pipeline, in order.
enum class Stage { Fetch, Quantize, Quality, Reward, Store, Deploy, Stress, Safety, Profile };
enum class StageStatus { Waiting, Running, Done, Skipped, Failed };

std::string_view to_string(Stage stage);

struct Progress {
  std::string task;
  uint64_t done = 0;
  uint64_t total = 0;  // 0 if unknown
  std::string unit;

  bool operator==(const Progress&) const = default;
};

struct StageState {
  Stage stage = Stage::Fetch;
  StageStatus status = StageStatus::Waiting;
  std::optional<double> seconds;
  std::optional<Progress> progress;
  std::string summary;  // of a stage that is over, such as "269 MB" or why it was skipped

  bool is_over() const { return status == StageStatus::Done || status == StageStatus::Skipped; }
  bool operator==(const StageState&) const = default;
};

// The stages that such a submission goes through, all waiting.
std::vector<StageState> stages_of(Kind kind);

struct Failure {
  std::optional<Stage> stage;  // absent if none had begun
  ErrorKind kind = ErrorKind::Internal;
  std::string message;

  bool operator==(const Failure&) const = default;
};

// A model as the pipeline pinned it. Both are empty until then.
struct Pin {
  std::string revision;
  std::string artifact;  // its key in the artifact store

  bool operator==(const Pin&) const = default;
};

// With whose rights its sources were read. It outlasts the token, which is erased with the job.
struct SourceAccess {
  std::set<std::string> commits;  // that its owner was allowed to read
  bool used_own_token = false;
  bool borrowed_reward = false;  // the operator's choice, read with the server's rights

  bool operator==(const SourceAccess&) const = default;
};

// One exchange from the stress check.
struct Sample {
  std::string message;
  std::string reply;

  bool operator==(const Sample&) const = default;
};

struct Hardware {
  std::string cpu;
  int threads = 0;
  std::string engine;
  std::string gpu;  // its name; empty on a CPU
  int gpus = 0;

  bool operator==(const Hardware&) const = default;
};

// What the pipeline has done and found so far.
struct Outcome {
  std::vector<StageState> stages;
  std::optional<Failure> failure;
  std::vector<std::string> warnings;
  Pin model;
  Pin reward;
  hub::Pins pins;  // of their bases, and of an endpoint's tokenizer
  SourceAccess access;
  std::string endpoint_tokenizer;               // the folder that it was fetched into
  std::optional<artifacts::Manifest> manifest;  // the model's

  std::optional<StressResult> stress;
  std::optional<SafetyResult> safety;
  std::optional<ProfileResult> profile;
  std::optional<Sample> sample;
  std::optional<Hardware> hardware;

  // Marks the running stage, if any, as failed, and returns `cause` with that stage in it.
  Failure interrupt(Failure cause);

  bool operator==(const Outcome&) const = default;
};

// The stored form. The card shows several of its fields as they are.
Json to_json(const Outcome& outcome);
Outcome outcome_from_json(const Json& json);

struct Owner {
  std::string name;
  bool is_admin = false;
};

// All that is known of one submission, but its log.
struct Record {
  std::string id;
  Status status = Status::Pending;
  Owner owner;
  Time created;
  Spec spec;
  Outcome outcome;

  const std::string& display_name() const { return spec.model_name.empty() ? id : spec.model_name; }

  // The spec with the commits that the pipeline pinned, so that it makes the same model again.
  Spec pinned_spec() const;

  // What its folders, bases and tokenizer must be, whenever they are read again.
  hub::Pins pins() const;

  // Pins sources that have just been read with its owner's rights.
  void note_read(const hub::Pins& sources);
};

enum class Level { Info, Warning, Error };

std::string_view to_string(Level level);
std::optional<Level> parse_level(std::string_view name);

struct LogLine {
  Time time;
  Level level = Level::Info;
  std::string entry;
};

}  // namespace paddock::submission
