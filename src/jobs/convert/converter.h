#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include "domain/protocol/job_event.h"
#include "jobs/convert/model_files.h"
#include "jobs/convert/model_kind.h"
#include "jobs/convert/tokenizer/model_tokenizer.h"
#include "jobs/quantize/profile.h"
#include "model/backend/backend.h"
#include "storage/artifacts/manifest.h"
#include "storage/hub/model_source.h"
#include "storage/hub/settings.h"

namespace paddock::convert {

struct JobOptions {
  hub::ModelSource model;
  BaseChoice base;
  hub::Settings hub;
  Path output;

  quantize::Profile profile = quantize::Profile::Q4;  // a trained head has its own
  std::optional<ModelKind> expected_kind;
  ModelTokenizer::Choice tokenizer;
  bool calibrate = true;
  bool check_quality = true;
  double max_kl = artifacts::kDefaultMaxKl;

  // Runs the artifact for the quality check. With Engine::Vllm the native engine does that, and the
  // artifact is safetensors unless it is a scorer that vLLM would get wrong.
  backend::Choice backend;
  int threads = 1;

  uint64_t serving_memory = 0;  // that the artifact must fit in; 0 is no limit
  std::string source_store;     // see SourceKeeper
  bool keeps_finished = false;  // an output that is the wanted artifact already is left as it is
};

// Hears all but failures, which are thrown.
using JobListener = std::function<void(const protocol::JobEvent&)>;

// Makes every check that needs no weights, and leaves the output folder alone.
protocol::JobPlan plan_job(const JobOptions& options, const JobListener& listener,
                           const std::stop_token& stop = {});

// Fetches, calibrates, quantizes, measures the loss, and only then puts the artifact in place of
// whatever earlier one is in the output folder. A request to stop throws Unavailable.
artifacts::Manifest run_job(const JobOptions& options, const JobListener& listener,
                            const std::stop_token& stop = {});

}  // namespace paddock::convert
