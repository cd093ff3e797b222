#include "server/deploy/kube/manifests.h"

#include <gmock/gmock.h>

#include <set>

#include "server/deploy/kube/fields.h"
#include "server/deploy/kube/names.h"
#include "server/deploy/kube/specs/scaling.h"
#include "support/errors.h"

namespace paddock::deploy::kube {
namespace {

using protocol::Engine;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(ObjectName, FitsBesideAnyNamespaceStartsWithALetterAndKeepsTwinsApart) {
  const std::string prefix(28, 'x');
  const std::vector<std::string> ids{prefix + "_v1", prefix + "_v2", "01-ai--yi_v1", "-_v1",
                                     "模型"};
  for (size_t length = 1; length <= kMaxNamespace; ++length) {
    std::set<std::string> names;
    for (const std::string& id : ids) {
      for (const char* purpose : {"", "quantize"}) {
        const std::string name = object_name(id, purpose, id + purpose, std::string(length, 'n'));
        EXPECT_LE(name.size() + length, 52) << name;
        EXPECT_THAT(name, testing::MatchesRegex("[a-z][a-z0-9]*(-[a-z0-9]+)+"));
        names.insert(name);
      }
    }
    EXPECT_EQ(names.size(), 2 * ids.size());
  }
  EXPECT_THAT(object_name("org--model_v3", "profile", "", "default"),
              testing::StartsWith("org-model-v3-profile-"));
  EXPECT_THAT([] { object_name("m", "", "", std::string(43, 'n')); },
              fails_with(ErrorKind::Invalid, "at most 42 characters"));
}

class ManifestsTest : public testing::Test {
 protected:
  void read_profiles(std::string_view yaml) {
    write_file(folder.path() / "hardware.yaml", yaml);
    options.profiles.read(folder.path() / "hardware.yaml");
  }

  Json predictor() const { return manifests.worker(launch, "m").object["spec"]["predictor"]; }
  std::string arguments() const { return predictor()["containers"][0]["args"].dump(); }

  TemporaryFolder folder;
  std::unique_ptr<artifacts::ArtifactStore> artifacts = artifacts::open_folder_store(folder.path());
  ClusterOptions options{.installation = "test", .image = "paddock:cpu"};
  Manifests manifests{options, "default", "seed", *artifacts};
  Launch launch{
      .name = "m_v1", .spec = {.model_artifact = std::string(64, 'a')}, .is_shared = true};
};

TEST_F(ManifestsTest, AProfilesGroupsLetItsPodsOpenTheGpus) {
  launch.spec.hardware_profile = "amd";
  EXPECT_FALSE(predictor().contains("securityContext"));
  read_profiles("amd: {groups: [110, 44]}");
  EXPECT_EQ(predictor()["securityContext"]["supplementalGroups"], Json({110, 44}));
  EXPECT_THAT([&] { read_profiles("amd: {groups: [render]}"); },
              fails_with(ErrorKind::Invalid, "must be numbers"));
}

TEST_F(ManifestsTest, AProfileGivesResourcesGpuTypeReplicasAndProbes) {
  read_profiles(R"(
l40s:
  vendor: nvidia
  gpus: 2
  gpu_type: NVIDIA-L40S
  cpu: 8
  memory: 48Gi
  disk: 30Gi
  min_replicas: 2
  max_replicas: 6
  startup_seconds: 95
  probe_seconds: 10
  image: paddock:cuda
  node_selector: {spot: true}
  tolerations: [{key: pool, value: 1, effect: NoSchedule}]
)");
  launch.spec.hardware_profile = "l40s";
  options.prometheus_url = "http://prometheus:9090";
  const Json pod = predictor();
  const Json& container = pod["containers"][0];
  EXPECT_EQ(container["name"], "kserve-container");
  EXPECT_EQ(container["ports"][0]["containerPort"], 8080);
  EXPECT_EQ(container["image"], "paddock:cuda");
  EXPECT_EQ(container["resources"]["limits"], R"({"cpu": "8", "memory": "48Gi",
      "ephemeral-storage": "30Gi", "nvidia.com/gpu": "2"})"_json);
  EXPECT_EQ(container["startupProbe"]["failureThreshold"], 10);
  EXPECT_EQ(pod["nodeSelector"],
            R"({"nvidia.com/gpu.product": "NVIDIA-L40S", "spot": "true"})"_json);
  EXPECT_EQ(pod["tolerations"], R"([
      {"key": "pool", "operator": "Equal", "value": "1", "effect": "NoSchedule"},
      {"key": "nvidia.com/gpu", "operator": "Exists"}])"_json);
  EXPECT_EQ(pod["minReplicas"], 2);
  EXPECT_EQ(pod["maxReplicas"], 6);

  launch.is_shared = false;
  launch.cluster_work = {"m_v1", "judge"};
  EXPECT_EQ(predictor()["maxReplicas"], 1);
}

TEST_F(ManifestsTest, TheDefaultProfileIsForWorkersThatGenerate) {
  options.hardware_profile = "amd";
  EXPECT_EQ(predictor()["containers"][0]["resources"]["limits"]["amd.com/gpu"], "1");
  launch.spec = {.reward_artifact = std::string(64, 'a')};
  EXPECT_THAT(predictor().dump(), Not(HasSubstr("gpu")));
}

TEST_F(ManifestsTest, TheModeIsAlwaysStatedAndAnObjectKeepsItsOwn) {
  const auto mode = [&](const Json& existing = {}) {
    return recorded_mode(manifests.worker(launch, "m", existing).object);
  };
  EXPECT_EQ(mode(), "Standard");
  read_profiles("cpu: {min_replicas: 0, target_requests: 3}");
  EXPECT_EQ(mode(), "Knative");
  EXPECT_EQ(predictor()["maxReplicas"], 1);
  EXPECT_EQ(predictor()["scaleMetric"], "concurrency");
  EXPECT_EQ(predictor()["scaleTarget"], 3);
  EXPECT_FALSE(predictor().contains("terminationGracePeriodSeconds")) << "Knative refuses it";

  const Json older = R"({"status": {"deploymentMode": "RawDeployment"}})"_json;
  EXPECT_EQ(mode(older), "Standard");
  EXPECT_FALSE(manifests.worker(launch, "m", older).scales_to_zero);
}

TEST_F(ManifestsTest, GpuWorkersScaleOnRequestsOrNotAtAll) {
  read_profiles("nvidia: {max_replicas: 4, target_requests: 7}\ncpu: {max_replicas: 4}");
  launch.spec.hardware_profile = "nvidia";
  EXPECT_EQ(predictor()["maxReplicas"], 1);

  options.prometheus_url = "http://prometheus:9090";
  EXPECT_EQ(predictor()["maxReplicas"], 4);
  const Json source = predictor()["autoScaling"]["metrics"][0]["external"];
  EXPECT_EQ(source["metric"]["serverAddress"], options.prometheus_url);
  EXPECT_THAT(text(source, "metric", "query"),
              HasSubstr(R"(paddock_worker_requests_in_flight{namespace="default",worker="m"})"));
  EXPECT_EQ(source["target"]["value"], "7");

  launch.spec.hardware_profile = "cpu";
  EXPECT_EQ(predictor()["maxReplicas"], 4);
  EXPECT_FALSE(predictor().contains("autoScaling"));
}

TEST_F(ManifestsTest, AWorkersCacheIsFittedToItsProfile) {
  EXPECT_THAT(arguments(), Not(HasSubstr("--kv-memory")));
  launch.spec.wanted_kv_bytes = 3'000'000'000;
  EXPECT_THAT(arguments(), HasSubstr("--kv-memory=3000\""));
  read_profiles("cpu: {memory: 8G}\nfixed: {vendor: nvidia, kv_memory: 1.5Gi}");
  EXPECT_THAT(arguments(), HasSubstr("--kv-memory=2000\""));

  launch.spec.engine = Engine::Vllm;
  launch.spec.hardware_profile = "nvidia";
  EXPECT_THAT(arguments(), Not(HasSubstr("--kv-memory"))) << "vLLM takes the rest of the GPU";
  launch.spec.hardware_profile = "fixed";
  EXPECT_THAT(arguments(), HasSubstr("--kv-memory=1611\""));
}

TEST_F(ManifestsTest, AProfilePrefersVllmIfItSaysSoOrHasGpusAndNoImage) {
  read_profiles(R"(
says: {engine: vllm, image: mine}
built: {vendor: nvidia, image: "paddock:cuda"}
llama: {vendor: nvidia, engine: llama.cpp}
)");
  for (const auto& [name, profile] : options.profiles.by_name()) {
    EXPECT_EQ(profile.prefers_vllm(), name == "says" || name == "nvidia" || name == "amd") << name;
  }
}

TEST_F(ManifestsTest, ASubmissionsEngineWinsOverItsProfiles) {
  read_profiles("cpu: {engine: llama.cpp}");
  EXPECT_THAT(arguments(), HasSubstr("--engine=llama.cpp"));
  launch.spec.engine = Engine::Native;
  EXPECT_THAT(arguments(), AllOf(HasSubstr("--engine=native"), Not(HasSubstr("llama.cpp"))));

  // One that was accepted before the profile changed has an artifact that vLLM cannot read.
  read_profiles("cpu: {engine: vllm}");
  launch.spec.engine = Engine::Auto;
  EXPECT_THAT(predictor().dump(), Not(HasSubstr("vllm")));
}

TEST_F(ManifestsTest, VllmsImageRunsOurWorkerWhichAnInitContainerBrings) {
  read_profiles("own: {vendor: amd, vllm_image: mine}");
  options.vllm_args = {"--enforce-eager"};
  launch.spec.engine = Engine::Vllm;
  for (const auto& [profile, image] :
       {std::pair("own", "mine"), std::pair("cpu", "vllm/vllm-openai-cpu:v"),
        std::pair("amd", "vllm/vllm-openai-rocm:v"), std::pair("nvidia", "vllm/vllm-openai:v")}) {
    launch.spec.hardware_profile = profile;
    EXPECT_THAT(text(predictor()["containers"][0], "image"), testing::StartsWith(image));
  }
  const Json pod = predictor();
  ASSERT_EQ(pod["containers"].size(), 1);
  EXPECT_EQ(pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"], "1");
  EXPECT_THAT(arguments(), HasSubstr("--vllm-arg=--enforce-eager"));
  EXPECT_EQ(entry(pod["volumes"], "name", "shm")["emptyDir"]["medium"], "Memory");
  EXPECT_EQ(pod["initContainers"][0]["image"], "paddock:cpu");
  EXPECT_THAT(pod["initContainers"].dump(), Not(HasSubstr("gpu")));
  EXPECT_EQ(manifests.worker(launch, "m").startup_timeout, Seconds(1800));
}

TEST_F(ManifestsTest, OnlyAJobThatMayCalibrateOnAGpuAsksForOne) {
  options.job_hardware_profile = "nvidia";
  const auto gpus_of = [&](const char* purpose, const char* flag) {
    const Json job =
        manifests.job({{"quantize", flag}, {}, {}, ClusterWork{"m_v1", purpose}}).object;
    const Json& pod = job["spec"]["template"]["spec"];
    EXPECT_EQ(pod["tolerations"][0]["key"], "nvidia.com/gpu");
    return text(pod["containers"][0], "resources", "limits", "nvidia.com/gpu");
  };
  EXPECT_EQ(gpus_of("quantize", "--profile=q4"), "1");
  EXPECT_EQ(gpus_of("quantize", "--engine=vllm"), "");
  EXPECT_EQ(gpus_of("reward", "--profile=q8"), "");
  EXPECT_EQ(gpus_of("judge", "--profile=q8"), "");
}

TEST_F(ManifestsTest, EveryFaultOfAProfileFileIsListed) {
  const auto read = [&] {
    read_profiles(
        "a: {gpus: 2}\nb: {vendor: intel, memory: 32GB, min_replicas: 3, max_replicas: 2, gpu: 1}"
        "\nc: {min_replicas: 0, mode: standard, image: vllm/vllm-openai}");
  };
  for (const char* fault :
       {"a.vendor: must be nvidia or amd", "'intel' is not one of",
        "b.memory: must be such as 32Gi", "from 3 to 1000, not '2'", "did you mean 'gpus'",
        "c.mode: must be knative", "name vLLM's as vllm_image"}) {
    EXPECT_THAT(read, fails_with(ErrorKind::Invalid, fault));
  }
  EXPECT_THAT([&] { options.profiles.at("nvidai"); },
              fails_with(ErrorKind::Invalid, "did you mean 'nvidia'"));
}

TEST_F(ManifestsTest, SecretsAreInTheSecretAloneAndItsNameFollowsThem) {
  TaskSpec task{
      {"quantize"}, {{"HF_TOKEN", "hf_private"}}, Seconds(1), ClusterWork{"m_v1", "quantize"}};
  const Workload job = manifests.job(task);
  EXPECT_THAT(job.object.dump(),
              AllOf(Not(HasSubstr("hf_private")), HasSubstr(name_of(job.secret))));
  EXPECT_EQ(job.secret["stringData"]["HF_TOKEN"], "hf_private");
  task.secrets["HF_TOKEN"] = "hf_other";
  EXPECT_NE(name_of(manifests.job(task).secret), name_of(job.secret));

  const WorkerWorkload worker = manifests.worker(launch, "m");
  EXPECT_THAT(worker.object.dump(), Not(HasSubstr(worker.key)));
  EXPECT_NE(manifests.worker(launch, "n").key, worker.key);
  EXPECT_NE(Manifests(options, "default", "other", *artifacts).worker(launch, "m").key, worker.key);
}

TEST_F(ManifestsTest, TheCaseOfAProfilesFieldsDoesNotMatterButThatOfItsNamesDoes) {
  read_profiles("Big-One:\r\n  Vendor: nvidia\r\n  Node Selector: {Pool-A: Fast}\r\n");
  const HardwareProfile& profile = options.profiles.at("Big-One");
  EXPECT_EQ(profile.gpus, 1);
  EXPECT_EQ(profile.node_selector.at("Pool-A"), "Fast");
}

TEST_F(ManifestsTest, SubmissionsShareAWorkerOnlyIfItLoadsTheSameOnTheSameHardware) {
  const std::string first = manifests.fingerprint(launch);
  launch.name = "m_v2";
  launch.limits.threads = 3;
  EXPECT_EQ(manifests.fingerprint(launch), first);
  std::set<std::string> seen{first};
  const auto is_new = [&] { return seen.insert(manifests.fingerprint(launch)).second; };
  launch.spec.hardware_profile = "nvidia";
  EXPECT_TRUE(is_new());
  launch.spec.engine = Engine::LlamaCpp;
  EXPECT_TRUE(is_new());
  launch.spec.reward_tokens = 512;
  EXPECT_TRUE(is_new());
  launch.spec.wanted_kv_bytes = 1'000'000'000;
  EXPECT_TRUE(is_new());
}

}  // namespace
}  // namespace paddock::deploy::kube
