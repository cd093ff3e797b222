#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"
#include "domain/protocol/engine.h"

namespace paddock::deploy {

// Lets a pod onto nodes with this taint. An empty value or effect matches any.
struct Toleration {
  std::string key;
  std::string value;
  std::string effect;
};

// How KServe runs a worker: as a Deployment, or as a Knative Service.
enum class ServingMode { Standard, Knative };

// What a cluster gives one worker or one job. docs/kubernetes.md has each field.
struct HardwareProfile {
  enum class Vendor { Cpu, Nvidia, Amd };

  Vendor vendor = Vendor::Cpu;
  int gpus = 0;
  std::string gpu_type;  // as the vendor's node label spells it; empty for any

  // Kubernetes quantities. Each is both the request and the limit.
  std::string cpu = "4";
  std::string memory = "16Gi";
  std::string disk;  // empty to reserve none

  std::string kv_memory;  // a quantity too; empty to have a worker's cache sized for it

  ServingMode mode = ServingMode::Standard;
  int min_replicas = 1;
  int max_replicas = 1;
  int target_requests = 5;             // in flight on each replica, beyond which another is added
  std::optional<int> startup_seconds;  // from getting a node to the first reply
  int probe_seconds = 5;

  // Each is empty for the installation's.
  std::string image;  // Paddock's
  std::string vllm_image;

  protocol::Engine engine = protocol::Engine::Auto;  // for a submission that leaves it open
  std::string runtime_class;
  std::vector<int> groups;  // those of the node that may open its GPUs
  std::map<std::string, std::string> node_selector;
  std::vector<Toleration> tolerations;

  // Both are empty for a CPU.
  std::string_view gpu_resource() const;
  std::string_view gpu_type_label() const;

  // Whether a submission that leaves its engine open is given vLLM. An image of the profile's own
  // is taken to have been built for its GPUs.
  bool prefers_vllm() const;

  // For work that has no use for a GPU. It may still run on the nodes that have them.
  HardwareProfile without_gpus() const;
};

// Of a size that a profile has accepted, such as "32Gi".
uint64_t bytes_of(std::string_view quantity);

class HardwareProfiles {
 public:
  using ByName = std::map<std::string, HardwareProfile, std::less<>>;

  // Holds "cpu", "nvidia" and "amd".
  HardwareProfiles();

  // Adds or replaces those of a YAML file. Throws one Invalid error that lists all its faults.
  void read(const Path& file);

  // Throws Invalid, naming those that exist.
  const HardwareProfile& at(std::string_view name) const;

  const ByName& by_name() const { return profiles_; }

 private:
  ByName profiles_;
};

}  // namespace paddock::deploy
