#include "server/deploy/kube/manifests.h"

#include <array>

#include "base/crypto/hash.h"
#include "base/os/machine.h"
#include "base/rounding.h"
#include "base/strings.h"
#include "server/deploy/kube/api.h"
#include "server/deploy/kube/fields.h"
#include "server/deploy/kube/names.h"
#include "server/deploy/worker_task.h"

namespace paddock::deploy::kube {
namespace {

constexpr const char* kScratch = "/scratch";
constexpr int kWorkerPort = 8080;
constexpr int kDrainSeconds = 40;           // a worker takes up to 30 to finish its requests
constexpr int kKeepJobSeconds = 24 * 3600;  // in case no server is left to remove it

// They say where the server's own store and hub are, and hold no secret.
constexpr std::array kInheritedVariables{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION",
                                         "AWS_DEFAULT_REGION", "HF_ENDPOINT"};

// The kubelet would put the variable's value in place of a user's "$(AWS_SECRET_ACCESS_KEY)".
std::string unexpanded(std::string_view text) { return replace_all(text, "$", "$$"); }

Json object_of(const Resource& resource, const Json& metadata) {
  return {{"apiVersion", resource.version}, {"kind", resource.kind}, {"metadata", metadata}};
}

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

  std::vector<Toleration> tolerations = profile.tolerations;
  if (profile.gpus > 0) tolerations.push_back({.key = std::string(profile.gpu_resource())});
  for (const auto& [key, value, effect] : tolerations) {
    Json toleration{{"key", key}, {"operator", value.empty() ? "Exists" : "Equal"}};
    if (!value.empty()) toleration["value"] = value;
    if (!effect.empty()) toleration["effect"] = effect;
    pod["tolerations"].push_back(toleration);
  }
}

void add_probes(const HardwareProfile& profile, Json& container) {
  const auto probe = [&](const char* path, size_t failures) {
    return Json{{"httpGet", {{"path", path}, {"port", kWorkerPort}}},
                {"periodSeconds", profile.probe_seconds},
                {"timeoutSeconds", 5},
                {"failureThreshold", failures}};
  };
  container["startupProbe"] =
      probe("/readyz", divide_up(profile.startup_seconds, profile.probe_seconds));
  container["readinessProbe"] = probe("/readyz", 3);
  container["livenessProbe"] = probe("/healthz", 3);
}

}  // namespace

Manifests::Manifests(const ClusterOptions& options, std::string name_space, std::string seed,
                     const artifacts::ArtifactStore& artifacts)
    : options_(options),
      name_space_(std::move(name_space)),
      seed_(std::move(seed)),
      artifacts_(artifacts) {
  object_name("", "", "", name_space_);  // refuses a namespace that is too long
}

std::string Manifests::selector() const {
  return fmt::format("{}={}", kInstallationLabel, options_.installation);
}

std::string Manifests::database_mark() const {
  constexpr size_t kDigits = 16;
  return sha256(fmt::format("mark of {}.", seed_)).substr(0, kDigits);
}

std::string Manifests::fingerprint(const Launch& launch) const {
  constexpr size_t kDigits = 32;
  const ServiceSpec& spec = launch.spec;
  const submission::Endpoint endpoint = spec.endpoint.value_or(submission::Endpoint());
  const Json all{options_.installation, spec.model_artifact,     spec.reward_artifact,
                 endpoint.url,          endpoint.model,          endpoint.api_key_env,
                 spec.hardware_profile, spec.endpoint_tokenizer, launch.limits.kv_memory_mb};
  return sha256(dump_json(all)).substr(0, kDigits);
}

std::string Manifests::new_name(const Launch& launch) const {
  if (launch.cluster_work && !launch.is_shared) return name_for(*launch.cluster_work);
  return object_name(launch.name, "", fingerprint(launch), name_space_);
}

Workload Manifests::job(TaskSpec spec) const {
  const ClusterWork& cluster_work = spec.cluster_work.value();
  const std::string name = name_for(cluster_work);
  if (const auto token = environment_variable("HF_TOKEN")) spec.secrets.emplace("HF_TOKEN", *token);
  Workload made{.object = object_of(kJobs, metadata(name)), .secret = secret(name, spec)};

  Json runner = pod(options_.profiles.at(options_.job_hardware_profile), spec, made.secret);
  runner["containers"][0]["name"] = kJobContainer;
  runner["restartPolicy"] = "Never";
  Json& meta = made.object["metadata"];
  // The Job does not retry, since the pipeline does. No sidecar is injected, as it would never end.
  const Json pod_metadata{{"labels", meta["labels"]},
                          {"annotations", {{"sidecar.istio.io/inject", "false"}}}};
  made.object["spec"] = {{"backoffLimit", 0},
                         {"ttlSecondsAfterFinished", kKeepJobSeconds},
                         {"template", {{"metadata", pod_metadata}, {"spec", runner}}}};
  meta["annotations"][kSubmissionNote] = cluster_work.submission_id;
  meta["annotations"][kSpecNote] = sha256(dump_json(runner));
  return made;
}

WorkerWorkload Manifests::worker(const Launch& launch, const std::string& name) const {
  // One that only ranks or judges has no use for a GPU.
  const std::string usual = launch.spec.model_artifact.empty() ? "cpu" : options_.hardware_profile;
  const std::string& chosen = launch.spec.hardware_profile;
  const HardwareProfile& profile = options_.profiles.at(chosen.empty() ? usual : chosen);

  const std::string key = sha256(fmt::format("key of {} under {}.", name, seed_));
  TaskSpec task = worker_task(launch, artifacts_, name, key);
  task.arguments.insert(task.arguments.end(),
                        {"--host=0.0.0.0", fmt::format("--port={}", kWorkerPort)});
  Workload made{.object = object_of(kServices, metadata(name)), .secret = secret(name, task)};

  Json predictor = pod(profile, task, made.secret);
  Json& container = predictor["containers"][0];
  container["name"] = "kserve-container";
  container["ports"].push_back({{"containerPort", kWorkerPort}, {"protocol", "TCP"}});
  add_probes(profile, container);
  predictor["terminationGracePeriodSeconds"] = kDrainSeconds;
  predictor["minReplicas"] = launch.is_shared ? profile.min_replicas : 1;
  predictor["maxReplicas"] = launch.is_shared ? profile.max_replicas : 1;
  made.object["spec"]["predictor"] = predictor;

  Json& meta = made.object["metadata"];
  for (const char* router : {"networking.kserve.io", "networking.knative.dev"}) {
    meta["labels"][fmt::format("{}/visibility", router)] = "cluster-local";
  }
  if (launch.is_shared) {
    meta["labels"][kWorkerLabel] = fingerprint(launch);
  } else {
    meta["annotations"][kSubmissionNote] = launch.cluster_work.value().submission_id;
  }
  if (predictor["minReplicas"] == 0) {
    meta["annotations"]["serving.kserve.io/deploymentMode"] = "Knative";
  }
  return {std::move(made), key, Seconds(profile.startup_seconds), profile.gpus,
          predictor["minReplicas"] == 0};
}

std::string Manifests::name_for(const ClusterWork& cluster_work) const {
  const Json identity{options_.installation, cluster_work.submission_id, cluster_work.purpose};
  return object_name(cluster_work.submission_id, cluster_work.purpose, dump_json(identity),
                     name_space_);
}

Json Manifests::metadata(const std::string& name) const {
  return {
      {"name", name},
      {"namespace", name_space_},
      {"annotations", {{kDatabaseNote, database_mark()}}},
      {"labels",
       {{"app.kubernetes.io/managed-by", "paddock"}, {kInstallationLabel, options_.installation}}}};
}

// The name includes a hash of the content, so a new value replaces the pods without anyone having
// to read the old one.
Json Manifests::secret(const std::string& name, const TaskSpec& task) const {
  constexpr size_t kDigits = 8;
  auto values = task.secrets;
  std::erase_if(values, [](const auto& entry) { return entry.second.empty(); });
  if (values.empty()) return nullptr;
  const std::string digest = sha256(dump_json(values) + seed_).substr(0, kDigits);
  Json made = object_of(kSecrets, metadata(name + "-" + digest));
  made["immutable"] = true;
  made["stringData"] = values;
  return made;
}

// It passes the "restricted" Pod Security Standard, and has no access to the cluster's API.
Json Manifests::pod(const HardwareProfile& profile, const TaskSpec& task,
                    const Json& secret) const {
  Json container{{"image", profile.image.empty() ? options_.image : profile.image},
                 {"command", Json::array({"paddock"})},
                 {"env", environment(secret)},
                 {"resources", resources(profile)},
                 {"terminationMessagePolicy", "FallbackToLogsOnError"},
                 {"securityContext",
                  {{"runAsNonRoot", true},
                   {"allowPrivilegeEscalation", false},
                   {"readOnlyRootFilesystem", true},
                   {"capabilities", {{"drop", Json::array({"ALL"})}}},
                   {"seccompProfile", {{"type", "RuntimeDefault"}}}}}};
  Json& arguments = container["args"];
  for (const std::string& word : task.arguments) arguments.push_back(unexpanded(word));
  if (!profile.engine.empty()) {
    arguments.insert(arguments.begin() + 1, "--engine=" + profile.engine);
  }
  container["volumeMounts"].push_back({{"name", "scratch"}, {"mountPath", kScratch}});
  for (const std::string& name : options_.pod_secrets) {
    container["envFrom"].push_back({{"secretRef", {{"name", name}}}});
  }

  Json spec{{"automountServiceAccountToken", false}, {"enableServiceLinks", false}};
  spec["containers"].push_back(container);
  spec["volumes"].push_back({{"name", "scratch"}, {"emptyDir", Json::object()}});
  if (!options_.pod_service_account.empty()) {
    spec["serviceAccountName"] = options_.pod_service_account;
  }
  for (const std::string& name : options_.image_pull_secrets) {
    spec["imagePullSecrets"].push_back({{"name", name}});
  }
  place(profile, spec);
  return spec;
}

}  // namespace paddock::deploy::kube
