#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/os/files.h"
#include "server/deploy/hardware.h"

namespace paddock::deploy {

// What an operator sets for `--deployer kserve`. docs/configuration.md describes each.
struct ClusterOptions {
  bool is_enabled = false;

  // Empty for what kubectl would use.
  Path kubeconfig;
  std::string context;
  std::string name_space;

  std::string installation;  // labels all that it makes; nothing else is ever touched
  std::string image;
  std::vector<std::string> image_pull_secrets;
  std::string pod_service_account;
  std::vector<std::string> pod_secrets;  // whose entries become variables of every job and worker

  HardwareProfiles profiles;
  std::string hardware_profile = "cpu";
  std::string job_hardware_profile = "cpu";

  Seconds reconcile_interval{10};
  Seconds poll_interval{0.5};
};

}  // namespace paddock::deploy
