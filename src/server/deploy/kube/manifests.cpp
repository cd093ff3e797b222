#include "server/deploy/kube/manifests.h"

#include <algorithm>

#include "base/crypto/hash.h"
#include "base/os/machine.h"
#include "base/rounding.h"
#include "server/deploy/kube/api.h"
#include "server/deploy/kube/fields.h"
#include "server/deploy/kube/names.h"
#include "server/deploy/kube/specs/pod.h"
#include "server/deploy/kube/specs/scaling.h"
#include "server/deploy/worker_task.h"

namespace paddock::deploy::kube {
namespace {

constexpr int kDrainSeconds = 40;           // a worker takes up to 30 to finish its requests
constexpr int kKeepJobSeconds = 24 * 3600;  // in case no server is left to remove it
constexpr int kStartupSeconds = 600;
constexpr int kVllmStartupSeconds = 1800;  // its image is large, and it compiles the model

Json object_of(const Resource& resource, const Json& metadata) {
  return {{"apiVersion", resource.version}, {"kind", resource.kind}, {"metadata", metadata}};
}

int megabytes(uint64_t bytes) { return static_cast<int>(divide_up(bytes, 1'000'000)); }

// With 0 the worker sizes it: the usual cache within its pod's memory, or what is left of vLLM's
// GPU.
int kv_megabytes(const HardwareProfile& profile, const Launch& launch) {
  if (launch.spec.model_artifact.empty()) return launch.limits.kv_memory_mb;
  if (!profile.kv_memory.empty()) return megabytes(bytes_of(profile.kv_memory));
  if (launch.limits.kv_memory_mb != 0) return launch.limits.kv_memory_mb;
  if (launch.spec.engine == protocol::Engine::Vllm && profile.gpus > 0) return 0;
  return megabytes(std::min(launch.spec.wanted_kv_bytes, bytes_of(profile.memory) / 4));
}

// Only a model that llama.cpp may calibrate has a use for one. A judge's Job runs while the
// submission's worker holds a GPU, and could wait for ever for a second.
bool may_use_gpu(const HardwareProfile& profile, const TaskSpec& task) {
  return task.cluster_work.value().purpose == "quantize" &&
         profile.engine != protocol::Engine::Vllm &&
         !std::ranges::contains(task.arguments, "--engine=vllm") &&
         !std::ranges::contains(task.arguments, "--engine=native");
}

void add_probes(const HardwareProfile& profile, int startup_seconds, Json& container) {
  const auto probe = [&](const char* path, size_t failures) {
    return Json{{"httpGet", {{"path", path}, {"port", kWorkerPort}}},
                {"periodSeconds", profile.probe_seconds},
                {"timeoutSeconds", 5},
                {"failureThreshold", failures}};
  };
  container["startupProbe"] = probe("/readyz", divide_up(startup_seconds, profile.probe_seconds));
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
  const int kv = launch.limits.kv_memory_mb + megabytes(spec.wanted_kv_bytes);
  Json all{options_.installation, spec.model_artifact,     spec.reward_artifact,
           endpoint.url,          endpoint.model,          endpoint.api_key_env,
           spec.hardware_profile, spec.endpoint_tokenizer, kv};
  // Defaults are left out, so that the workers of earlier releases keep their fingerprints.
  if (spec.engine != protocol::Engine::Auto) all.push_back(to_string(spec.engine));
  if (spec.reward_tokens != protocol::kDefaultRewardTokens) all.push_back(spec.reward_tokens);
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

  const HardwareProfile& profile = options_.profiles.at(options_.job_hardware_profile);
  Json runner = pod_spec(options_, may_use_gpu(profile, spec) ? profile : profile.without_gpus(),
                         spec, made.secret);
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

WorkerWorkload Manifests::worker(Launch launch, const std::string& name,
                                 const Json& existing) const {
  const HardwareProfile profile = profile_of(launch, existing);
  const bool has_vllm = launch.spec.engine == protocol::Engine::Vllm;
  const int startup_seconds =
      profile.startup_seconds.value_or(has_vllm ? kVllmStartupSeconds : kStartupSeconds);
  const std::string mark = fingerprint(launch);
  launch.limits.kv_memory_mb = kv_megabytes(profile, launch);

  const std::string key = sha256(fmt::format("key of {} under {}.", name, seed_));
  TaskSpec task = worker_task(launch, artifacts_, name, key);
  task.arguments.insert(task.arguments.end(),
                        {"--host=0.0.0.0", fmt::format("--port={}", kWorkerPort)});
  Workload made{.object = object_of(kServices, metadata(name)), .secret = secret(name, task)};

  Json predictor = has_vllm ? vllm_pod_spec(options_, profile, task, made.secret)
                            : pod_spec(options_, profile, task, made.secret);
  Json& container = predictor["containers"][0];
  container["name"] = "kserve-container";
  container["ports"].push_back({{"containerPort", kWorkerPort}, {"protocol", "TCP"}});
  add_probes(profile, startup_seconds, container);
  if (profile.mode == ServingMode::Knative) {
    // It would give a pod 600 s to start. It sets the grace period itself, and refuses ours.
    predictor["annotations"]["serving.knative.dev/progress-deadline"] =
        fmt::format("{}s", startup_seconds);
  } else {
    predictor["terminationGracePeriodSeconds"] = kDrainSeconds;
  }
  made.object["spec"]["predictor"] = predictor;
  add_scaling(options_, profile, made.object);

  Json& meta = made.object["metadata"];
  for (const char* router : {"networking.kserve.io", "networking.knative.dev"}) {
    meta["labels"][fmt::format("{}/visibility", router)] = "cluster-local";
  }
  if (launch.is_shared) {
    meta["labels"][kWorkerLabel] = mark;
  } else {
    meta["annotations"][kSubmissionNote] = launch.cluster_work.value().submission_id;
  }
  return {std::move(made),           key,         Seconds(startup_seconds), profile.gpus,
          profile.min_replicas == 0, profile.mode};
}

HardwareProfile Manifests::profile_of(const Launch& launch, const Json& existing) const {
  // One that only ranks or judges has no use for a GPU.
  const std::string usual = launch.spec.model_artifact.empty() ? "cpu" : options_.hardware_profile;
  const std::string& chosen = launch.spec.hardware_profile;
  HardwareProfile profile = options_.profiles.at(chosen.empty() ? usual : chosen);
  if (!launch.is_shared) profile.min_replicas = profile.max_replicas = 1;
  profile.mode = parse_mode(recorded_mode(existing)).value_or(profile.mode);
  if (profile.mode == ServingMode::Standard) {
    profile.min_replicas = std::max(profile.min_replicas, 1);
  }
  return profile;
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

}  // namespace paddock::deploy::kube
