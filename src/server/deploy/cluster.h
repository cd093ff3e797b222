#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "server/deploy/cluster_options.h"
#include "server/deploy/deployer.h"

namespace paddock::deploy {

// What the database says that a cluster should hold.
struct Demand {
  std::vector<Launch> serving;        // shared workers that must exist
  std::vector<Launch> pending;        // those that may: their pipeline makes them
  std::set<std::string> in_pipeline;  // submissions whose cluster_works may exist
};

// Runs tasks as Kubernetes Jobs and workers as KServe InferenceServices. It changes only objects
// that bear its installation's label.
class Cluster : public Deployer {
 public:
  bool is_remote() const final { return true; }

  // Makes what is missing, undoes changes and removes the rest. `look_up` is called after the
  // cluster has been read, so that an object made in between is not taken for an orphan.
  virtual void reconcile(const std::function<Demand()>& look_up) = 0;

  // The objects that `run` and `start` would send, with the values of Secrets blanked.
  virtual std::vector<Json> manifests(const TaskSpec& spec) const = 0;
  virtual std::vector<Json> manifests(const Launch& launch) const = 0;
};

// Reads the credentials, and throws Invalid if there are none; calls nobody yet. `local` runs what
// has no cluster_work. Workers' keys are derived from `seed`, which all servers must share.
std::unique_ptr<Cluster> make_kserve_deployer(ClusterOptions options, std::string seed,
                                              const artifacts::ArtifactStore& artifacts,
                                              std::unique_ptr<Deployer> local);

}  // namespace paddock::deploy
