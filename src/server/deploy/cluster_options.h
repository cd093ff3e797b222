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

  // vLLM's own images, for each vendor.
  std::string vllm_image = "vllm/vllm-openai:v0.32.0";
  std::string vllm_rocm_image = "vllm/vllm-openai-rocm:v0.32.0";
  std::string vllm_cpu_image = "vllm/vllm-openai-cpu:v0.32.0";
  std::vector<std::string> vllm_args;

  std::string prometheus_url;  // where KEDA reads workers' load; empty if there is no KEDA

  HardwareProfiles profiles;
  std::string hardware_profile = "cpu";
  std::string job_hardware_profile = "cpu";

  Seconds reconcile_interval{10};
  Seconds poll_interval{0.5};
};

}  // namespace paddock::deploy
