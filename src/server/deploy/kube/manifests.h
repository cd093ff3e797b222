#pragma once

#include <nlohmann/json.hpp>

#include <string>

#include "server/deploy/cluster_options.h"
#include "server/deploy/deployer.h"

namespace paddock::deploy::kube {

inline constexpr const char* kInstallationLabel = "paddock/installation";
inline constexpr const char* kWorkerLabel = "paddock/worker";  // of a shared one: its fingerprint
inline constexpr const char* kSubmissionNote = "paddock/submission";  // of a workload
inline constexpr const char* kSpecNote = "paddock/spec";              // of a Job: a hash of it
inline constexpr const char* kDatabaseNote = "paddock/database";      // which one it was made for
inline constexpr const char* kJobContainer = "paddock";

// A Job or an InferenceService, and the Secret that its pods read.
struct Workload {
  Json object;
  Json secret;  // null if it needs none
};

struct WorkerWorkload : Workload {
  std::string key;
  Seconds startup_timeout{0};
  int gpus = 0;
  bool scales_to_zero = false;
  ServingMode mode = ServingMode::Standard;
};

// Turns tasks and workers into Kubernetes objects. All servers make equal objects from equal input.
class Manifests {
 public:
  // `options` and `artifacts` must outlive this.
  Manifests(const ClusterOptions& options, std::string name_space, std::string seed,
            const artifacts::ArtifactStore& artifacts);

  // Selects all objects of this installation.
  std::string selector() const;

  // Differs between databases, and gives nothing of their seeds away.
  std::string database_mark() const;

  // Equal for launches that one shared worker can serve.
  std::string fingerprint(const Launch& launch) const;

  // A shared worker keeps the name that its first submission gave it.
  std::string new_name(const Launch& launch) const;

  // Both throw Invalid for a hardware profile that does not exist. `spec` must have `cluster_work`.
  // A worker keeps the mode of the `existing` InferenceService, if there is one.
  Workload job(TaskSpec spec) const;
  WorkerWorkload worker(Launch launch, const std::string& name, const Json& existing = {}) const;

 private:
  std::string name_for(const ClusterWork& cluster_work) const;
  Json metadata(const std::string& name) const;
  Json secret(const std::string& name, const TaskSpec& task) const;
  HardwareProfile profile_of(const Launch& launch, const Json& existing) const;

  const ClusterOptions& options_;
  std::string name_space_;
  std::string seed_;
  const artifacts::ArtifactStore& artifacts_;
};

}  // namespace paddock::deploy::kube
