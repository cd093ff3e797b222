#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/error.h"
#include "domain/protocol/head.h"

// What the job that makes an artifact tells whoever runs it:
//
//   paddock quantize -o DIR --events [--profile q4|q8|f16] [--revision R] [--base MODEL]
//       [--expect chat|classifier|judge] [--max-kl X] [--no-calibration] [--no-quality-check]
//       [--tokenizer MODEL] [--fix-mistral-regex] [--threads N] [--keep-source PLACE]
//       [--memory-budget MB] [--dry-run] -- MODEL
//
// With --events, stdout holds one event a line and nothing else. A hub token comes in HF_TOKEN,
// and a hub::FetchPolicy in its own variable.
// The job exits with 0 once DIR is a whole artifact. Otherwise its last event is a JobFailure,
// unless it was killed, and DIR is as it was. Drafts lie beside DIR; the next job for the same DIR
// goes on from the weights that a killed one had finished, and keeps a DIR that is finished.
// An adapter may then have a folder as its base only through --base.
//
// With --store PLACE in place of -o, the job puts the artifact in that store itself.
//
// --dry-run makes every check that needs no weights, sends the JobPlan and stops.
namespace paddock::protocol {

enum class JobStage { Fetch, Calibrate, Quantize, Quality, Store };

std::string_view to_string(JobStage stage);

// Sent once, before any large download.
struct JobPlan {
  std::string revision;                          // the pinned commit, or a folder's content hash
  std::string key;                               // artifacts::reuse_key of what the job will make
  std::string architecture;                      // such as "LlamaForCausalLM"
  std::optional<Head> head;                      // if the model is a trained head
  std::map<std::string, std::string> base_pins;  // of its base, backbone or tokenizer, by name
  bool passes_through = false;                   // the weights go to vLLM as they are

  bool operator==(const JobPlan&) const = default;
};

// Stages come in the order of the enum, and any may be left out. Each begins with done = 0 and
// ends with done = total. Fetch and Store count bytes, Quantize parameters, and the others layers.
struct JobProgress {
  JobStage stage = JobStage::Fetch;
  uint64_t done = 0;
  uint64_t total = 0;

  bool operator==(const JobProgress&) const = default;
};

// A line for the submission's log. Warnings are in the manifest too.
struct JobNote {
  bool is_warning = false;
  std::string text;

  bool operator==(const JobNote&) const = default;
};

// With --store: the artifact is whole, and is about to be stored. Before the plan, it is one that
// the store has already, and the job ends there.
struct JobResult {
  std::string manifest;  // as JSON

  bool operator==(const JobResult&) const = default;
};

struct JobFailure {
  ErrorKind kind = ErrorKind::Internal;
  std::string message;

  bool operator==(const JobFailure&) const = default;
};

using JobEvent = std::variant<JobPlan, JobProgress, JobNote, JobResult, JobFailure>;

// One line of JSON, without the line end.
std::string encode_job_event(const JobEvent& event);

// Nothing for a line that is not an event known to this version.
std::optional<JobEvent> decode_job_event(std::string_view line);

}  // namespace paddock::protocol
