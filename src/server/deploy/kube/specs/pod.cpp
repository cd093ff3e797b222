#include "server/deploy/kube/specs/pod.h"

#include <algorithm>
#include <array>

#include "base/os/machine.h"
#include "base/strings.h"
#include "server/deploy/kube/fields.h"

namespace paddock::deploy::kube {
namespace {

constexpr const char* kScratch = "/scratch";
constexpr const char* kProgramFolder = "/opt/paddock-worker";
constexpr int kVllmUser = 2000;  // in vLLM's CUDA image, with the group 0

// They say where the server's own store and hub are, and hold no secret.
constexpr std::array kInheritedVariables{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION",
                                         "AWS_DEFAULT_REGION", "HF_ENDPOINT"};

// The kubelet would put the variable's value in place of a user's "$(AWS_SECRET_ACCESS_KEY)".
std::string unexpanded(std::string_view text) { return replace_all(text, "$", "$$"); }

Json environment(const Json& secret) {
  Json variables = Json::array();
  const auto add = [&](std::string_view name, std::string_view value) {
    variables.push_back({{"name", name}, {"value", unexpanded(value)}});
  };
  for (const char* name : {"HOME", "TMPDIR"}) add(name, kScratch);
  for (const char* name : kInheritedVariables) {
    if (const auto value = environment_variable(name)) add(name, *value);
  }
  for (const auto& item : field(secret, "stringData").items()) {
    const Json source{{"secretKeyRef", {{"name", name_of(secret)}, {"key", item.key()}}}};
    variables.push_back({{"name", item.key()}, {"valueFrom", source}});
  }
  return variables;
}

// Without limits of its own, KServe would set one CPU and 2 GiB.
Json resources(const HardwareProfile& profile) {
  Json amounts{{"cpu", profile.cpu}, {"memory", profile.memory}};
  if (!profile.disk.empty()) amounts["ephemeral-storage"] = profile.disk;
  if (profile.gpus > 0) amounts[profile.gpu_resource()] = std::to_string(profile.gpus);
  return {{"requests", amounts}, {"limits", amounts}};
}

void place(const HardwareProfile& profile, Json& pod) {
  for (const auto& [label, value] : profile.node_selector) pod["nodeSelector"][label] = value;
  if (!profile.gpu_type.empty()) pod["nodeSelector"][profile.gpu_type_label()] = profile.gpu_type;
  if (!profile.runtime_class.empty()) pod["runtimeClassName"] = profile.runtime_class;
  if (!profile.groups.empty()) pod["securityContext"]["supplementalGroups"] = profile.groups;

  std::vector<Toleration> tolerations = profile.tolerations;
  if (!profile.gpu_resource().empty()) {
    tolerations.push_back({.key = std::string(profile.gpu_resource())});
  }
  for (const auto& [key, value, effect] : tolerations) {
    Json toleration{{"key", key}, {"operator", value.empty() ? "Exists" : "Equal"}};
    if (!value.empty()) toleration["value"] = value;
    if (!effect.empty()) toleration["effect"] = effect;
    pod["tolerations"].push_back(toleration);
  }
}

Json paddock_container(const ClusterOptions& options, const HardwareProfile& profile) {
  return {{"image", profile.image.empty() ? options.image : profile.image},
          {"command", Json::array({"paddock"})},
          {"resources", resources(profile)},
          {"terminationMessagePolicy", "FallbackToLogsOnError"},
          {"securityContext",
           {{"runAsNonRoot", true},
            {"allowPrivilegeEscalation", false},
            {"readOnlyRootFilesystem", true},
            {"capabilities", {{"drop", Json::array({"ALL"})}}},
            {"seccompProfile", {{"type", "RuntimeDefault"}}}}}};
}

// Mounts a new, empty volume in the pod's container.
void add_volume(Json& pod, const char* name, const char* path, const Json& kind = Json::object()) {
  pod["volumes"].push_back({{"name", name}, {"emptyDir", kind}});
  pod["containers"][0]["volumeMounts"].push_back({{"name", name}, {"mountPath", path}});
}

// A profile's vLLM acts when a submission is accepted, as it decides the artifact.
bool takes_engine_of(const HardwareProfile& profile, const TaskSpec& task) {
  const auto is_engine = [](const std::string& word) { return word.starts_with("--engine="); };
  return profile.engine != protocol::Engine::Auto && profile.engine != protocol::Engine::Vllm &&
         std::ranges::none_of(task.arguments, is_engine);
}

const std::string& vllm_image(const ClusterOptions& options, const HardwareProfile& profile) {
  using enum HardwareProfile::Vendor;
  if (!profile.vllm_image.empty()) return profile.vllm_image;
  if (profile.vendor == Cpu) return options.vllm_cpu_image;
  return profile.vendor == Amd ? options.vllm_rocm_image : options.vllm_image;
}

}  // namespace

Json pod_spec(const ClusterOptions& options, const HardwareProfile& profile, const TaskSpec& task,
              const Json& secret) {
  Json container = paddock_container(options, profile);
  container["env"] = environment(secret);
  Json& arguments = container["args"];
  for (const std::string& word : task.arguments) arguments.push_back(unexpanded(word));
  if (takes_engine_of(profile, task)) {
    arguments.insert(arguments.begin() + 1, fmt::format("--engine={}", to_string(profile.engine)));
  }
  for (const std::string& name : options.pod_secrets) {
    container["envFrom"].push_back({{"secretRef", {{"name", name}}}});
  }

  // A Service named "vllm" would otherwise set VLLM_PORT, which vLLM takes for a setting.
  Json pod{{"automountServiceAccountToken", false}, {"enableServiceLinks", false}};
  pod["containers"].push_back(container);
  add_volume(pod, "scratch", kScratch);
  if (!options.pod_service_account.empty()) pod["serviceAccountName"] = options.pod_service_account;
  for (const std::string& name : options.image_pull_secrets) {
    pod["imagePullSecrets"].push_back({{"name", name}});
  }
  place(profile, pod);
  return pod;
}

Json vllm_pod_spec(const ClusterOptions& options, const HardwareProfile& profile, TaskSpec task,
                   const Json& secret) {
  for (const std::string& word : options.vllm_args) task.arguments.push_back("--vllm-arg=" + word);
  Json pod = pod_spec(options, profile, task, secret);
  add_volume(pod, "program", kProgramFolder);
  // vLLM's processes talk through it, and a container's own has 64 MB.
  add_volume(pod, "shm", "/dev/shm", {{"medium", "Memory"}});
  // For libraries that ignore TMPDIR. Knative keeps the path for itself.
  if (profile.mode != ServingMode::Knative) add_volume(pod, "tmp", "/tmp");

  Json copier = paddock_container(options, profile);
  copier["name"] = "copy-paddock";
  copier["args"] = Json::array({"copy-self", kProgramFolder});
  copier["resources"] = resources(profile.without_gpus());
  copier["volumeMounts"].push_back({{"name", "program"}, {"mountPath", kProgramFolder}});
  pod["initContainers"].push_back(copier);

  // vLLM's images run as root, and torch asks for the name of a user whom they may not know.
  Json& container = pod["containers"][0];
  container["image"] = vllm_image(options, profile);
  container["command"] = Json::array({fmt::format("{}/paddock", kProgramFolder)});
  container["workingDir"] = kScratch;
  container["securityContext"].update({{"runAsUser", kVllmUser}, {"runAsGroup", 0}});
  container["env"].push_back({{"name", "USER"}, {"value", "vllm"}});
  return pod;
}

}  // namespace paddock::deploy::kube
