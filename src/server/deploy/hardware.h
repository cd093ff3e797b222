#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"

namespace paddock::deploy {

// Lets a pod onto nodes with this taint. An empty value or effect matches any.
struct Toleration {
  std::string key;
  std::string value;
  std::string effect;
};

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

  int min_replicas = 1;
  int max_replicas = 1;
  int startup_seconds = 600;  // from getting a node to the first reply
  int probe_seconds = 5;

  std::string image;   // empty for the installation's
  std::string engine;  // empty to leave it to the worker
  std::string runtime_class;
  std::map<std::string, std::string> node_selector;
  std::vector<Toleration> tolerations;

  // Both are empty for a CPU.
  std::string_view gpu_resource() const;
  std::string_view gpu_type_label() const;
};

class HardwareProfiles {
 public:
  // Holds "cpu", "nvidia" and "amd".
  HardwareProfiles();

  // Adds or replaces those of a YAML file. Throws one Invalid error that lists all its faults.
  void read(const Path& file);

  // Throws Invalid, naming those that exist.
  const HardwareProfile& at(std::string_view name) const;

 private:
  std::map<std::string, HardwareProfile, std::less<>> profiles_;
};

}  // namespace paddock::deploy
