#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "server/lifecycle/uploads.h"
#include "server/store/database.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/artifacts/file_store.h"

namespace paddock::lifecycle {

struct Garbage {
  std::string kind;  // artifact, source_copy, tokenizer, upload, draft or source_weights
  std::string name;
  uint64_t bytes = 0;
  std::string reason;
};

struct GcReport {
  bool is_dry_run = false;
  std::vector<Garbage> removed;  // or, in a dry run, that would be
  uint64_t source_bytes = 0;     // of Paddock's own downloads that stay
  uint64_t source_budget = 0;
};

Json to_json(const GcReport& report);

// Removes what nothing refers to. It is safe beside any pipeline and any other collector.
struct Collector {
  store::Database& database;
  artifacts::ArtifactStore& artifacts;
  artifacts::FileStore& files;
  Uploads& uploads;
  Path work_folder;
  Path hub_cache;
  uint64_t source_budget = 0;

  GcReport collect(bool is_dry_run) const;

  // The part that a server does unasked. It leaves the artifact store alone, so that starting on
  // the wrong database loses no model.
  GcReport sweep(bool is_dry_run = false) const;
};

}  // namespace paddock::lifecycle
