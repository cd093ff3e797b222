#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/deploy/kube/api.h"
#include "server/deploy/kube/manifests.h"

namespace paddock::deploy::kube {

// The Jobs and InferenceServices of one installation. Any thread may call.
class Workloads {
 public:
  // `artifacts` must outlive this.
  Workloads(ClusterOptions options, std::string seed, const artifacts::ArtifactStore& artifacts);
  Workloads(const Workloads&) = delete;
  Workloads& operator=(const Workloads&) = delete;

  const ClusterOptions& options() const { return options_; }
  const Api& api() const { return api_; }
  const Manifests& manifests() const { return manifests_; }

  // Throws Invalid if another's object has the name.
  std::optional<Json> find(const Resource& resource, const std::string& name) const;

  // Oldest first, without those that are being deleted or of another database. `selector` narrows
  // them.
  std::vector<Json> list(const Resource& resource, const std::string& selector = "") const;

  // Makes the workload's Secret, which goes when `owner` does. For a new owner it replaces any
  // that an earlier one of that name left.
  void provide_secret(const Workload& workload, const Json& owner, bool is_new) const;

  // Makes an InferenceService, or brings the `existing` one back to what it should be.
  Json apply(const WorkerWorkload& workload, const std::optional<Json>& existing) const;

  // For a destructor: a failure is logged, and left to reconciliation.
  void discard(const Resource& resource, const Json& object) const noexcept;

 private:
  bool has_legacy_mode_names() const;

  // Why the object is not ours to change, if it is not.
  std::optional<std::string> objection_to(const Resource& resource, const Json& object) const;

  const ClusterOptions options_;
  const Api api_;
  const Manifests manifests_;
};

}  // namespace paddock::deploy::kube
