#include "base/net/url.h"
#include "base/strings.h"
#include "server/deploy/kube/names.h"
#include "server/platform/settings/setting_table.h"
#include "server/platform/settings/setting_values.h"
#include "storage/artifacts/local_copy.h"

namespace paddock::platform {
namespace {

using namespace setting_values;

std::string word(const std::string& text) {
  if (!text.empty() && text.find_first_of(" \t\r\n") == std::string::npos) return text;
  fail(ErrorKind::Invalid, "must be one word, not '{}'", excerpt(text));
}

const std::vector<std::string>& words(Value value) {
  for (const std::string& item : value.items) word(item);
  return value.items;
}

const std::string& label(Value value) {
  if (deploy::kube::is_dns_label(value.items[0])) return value.items[0];
  fail(ErrorKind::Invalid, "must be up to 63 lower-case letters, digits and inner dashes, not '{}'",
       excerpt(value.items[0]));
}

}  // namespace

std::vector<Setting> cluster_settings() {
  return {
      {"deployer", "process|kserve", "What runs jobs and workers (process)",
       [](Settings& to, Value value) {
         to.cluster.is_enabled = one_of<bool>(value, {{"process", false}, {"kserve", true}});
       }},
      {"installation", "NAME", "Labels all that these servers make in the cluster",
       [](Settings& to, Value value) { to.cluster.installation = label(value); }},
      {"image", "IMAGE", "Paddock's container image, for jobs and workers",
       [](Settings& to, Value value) { to.cluster.image = word(value.items[0]); }},
      {"vllm_image", "IMAGE", "vLLM's image for NVIDIA's GPUs (its official one)",
       [](Settings& to, Value value) { to.cluster.vllm_image = word(value.items[0]); }},
      {"vllm_rocm_image", "IMAGE", "The same for AMD's",
       [](Settings& to, Value value) { to.cluster.vllm_rocm_image = word(value.items[0]); }},
      {"vllm_cpu_image", "IMAGE", "The same without a GPU",
       [](Settings& to, Value value) { to.cluster.vllm_cpu_image = word(value.items[0]); }},
      {"prometheus_url", "URL", "Where KEDA reads the load of GPU workers, to add replicas",
       [](Settings& to, Value value) {
         parse_url(value.items[0]);
         to.cluster.prometheus_url = value.items[0];
       }},
      {"kubeconfig", "FILE", "The cluster's credentials (the pod's own, or kubectl's)",
       [](Settings& to, Value value) { to.cluster.kubeconfig = value.folder / value.items[0]; }},
      {"kube_context", "NAME", "A context in it (the current one)",
       [](Settings& to, Value value) { to.cluster.context = value.items[0]; }},
      {"namespace", "NAME", "Where jobs and workers run (that of the credentials)",
       [](Settings& to, Value value) { to.cluster.name_space = label(value); }},
      {"hardware_profiles", "FILE", "A YAML file of profiles beyond cpu, nvidia and amd",
       [](Settings& to, Value value) { to.cluster.profiles.read(value.folder / value.items[0]); }},
      {"hardware_profile", "NAME", "The profile of workers whose submission names none (cpu)",
       [](Settings& to, Value value) { to.cluster.hardware_profile = value.items[0]; }},
      {"job_hardware_profile", "NAME", "The profile that quantization runs on (cpu)",
       [](Settings& to, Value value) { to.cluster.job_hardware_profile = value.items[0]; }},
      {"pod_service_account", "NAME", "The account of jobs and workers, for a cloud identity",
       [](Settings& to, Value value) { to.cluster.pod_service_account = word(value.items[0]); }},
      {"pod_secrets", "NAME,...", "Secrets whose entries jobs and workers get as variables",
       [](Settings& to, Value value) { to.cluster.pod_secrets = words(value); }, true},
      {"image_pull_secrets", "NAME,...", "Secrets for pulling their images",
       [](Settings& to, Value value) { to.cluster.image_pull_secrets = words(value); }, true},
      {"reconcile_interval", "TIME", "How often the leader puts the cluster right (10s)",
       [](Settings& to, Value value) { to.cluster.reconcile_interval = duration(value); }},
  };
}

void fit_to_cluster(Settings& settings, Problems& problems) {
  const deploy::ClusterOptions& cluster = settings.cluster;
  if (!cluster.is_enabled) return;
  if (cluster.installation.empty()) {
    problems.add("installation",
                 "is required with the kserve deployer; give each database its own");
  }
  if (cluster.image.empty()) problems.add("image", "is required with the kserve deployer");
  if (!artifacts::is_s3(settings.artifacts)) {
    problems.add("artifacts",
                 "must be s3://bucket/prefix with the kserve deployer, as pods share no disk");
  }
  for (const auto& [setting, name] :
       {std::pair("hardware_profile", cluster.hardware_profile),
        std::pair("job_hardware_profile", cluster.job_hardware_profile)}) {
    try {
      cluster.profiles.at(name);
    } catch (const Error& error) {
      problems.add(setting, error.what());
    }
  }

  // Workers take none of this machine's memory, and KServe makes their replicas.
  constexpr uint64_t kBoundless = uint64_t{1} << 62U;
  settings.gateway.memory_budget = kBoundless;
  settings.gateway.max_replicas = 1;
  settings.pipeline.is_one_machine = false;
  settings.cluster.vllm_args = settings.engines.vllm_args;
}

}  // namespace paddock::platform
