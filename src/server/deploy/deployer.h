#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "domain/protocol/heartbeat.h"
#include "domain/submission/record.h"
#include "storage/artifacts/artifact_store.h"

// Runs what the server must not: anything that opens a model's files.
namespace paddock::deploy {

// Marks a task or a worker as heavy work for a submission, which may go to a cluster. Without it,
// either is a child process. A cluster runs at most one thing for each submission and purpose, and
// removes it once the submission has left the pipeline, even if its server has died.
struct ClusterWork {
  std::string submission_id;
  std::string purpose;  // one lower-case word, such as "quantize", "profile" or "judge"

  // Hears, on the caller's thread, what the work is queued for ("a free GPU (...)"), and an empty
  // text once it has begun. No timeout runs meanwhile. Without it, a worker that would have to wait
  // fails as Unavailable.
  std::function<void(std::string_view what)> on_wait;

  // For work whose submission holds a worker meanwhile, which may be what fills the cluster. A
  // longer wait fails as Unavailable.
  std::optional<Seconds> max_wait;
};

// A paddock command that runs to its end.
struct TaskSpec {
  std::vector<std::string> arguments;
  std::map<std::string, std::string> secrets;  // environment variables

  // It is given up as hung after this long without a line of output.
  Seconds stall_timeout = std::chrono::minutes(15);

  // If set, the task may run without the server's disk, and must print only JSON objects.
  std::optional<ClusterWork> cluster_work;
};

// For one thread at a time. A child process is killed when this is destroyed. A cluster's task goes
// on, and whoever next runs the same spec reads its output from the start.
class Task {
 public:
  virtual ~Task() = default;

  // The next line of its standard output, or nothing once it has ended well. If it has ended badly,
  // this throws what it reported. A stop, a hang or a kill is Unavailable, and a crash Internal.
  virtual std::optional<std::string> next_line(const std::stop_token& stop) = 0;

  // Ends it wherever it runs. Call nothing else afterwards.
  virtual void cancel() = 0;
};

// All that decides what a worker loads. Formatters and parameters come with each request, so
// submissions with equal specs can share workers.
struct ServiceSpec {
  std::string model_artifact;  // empty for an endpoint
  std::string reward_artifact;
  std::optional<submission::Endpoint> endpoint;
  std::string endpoint_tokenizer;                    // a folder or its location in S3, or empty
  std::string hardware_profile;                      // empty for the cluster's default
  protocol::Engine engine = protocol::Engine::Auto;  // Vllm exactly if the artifact is for vLLM
  int reward_tokens = protocol::kDefaultRewardTokens;

  // On a cluster, the cache that its largest request needs, if the usual one would not do.
  uint64_t wanted_kv_bytes = 0;

  bool operator==(const ServiceSpec&) const = default;
};

// For a basic or an endpoint submission whose artifacts have been stored.
ServiceSpec service_of(const submission::Record& record, const Path& files_location);

// What a worker says of itself once it is ready.
struct ServiceInfo {
  std::string url;
  std::string key;  // made for this one worker, which accepts no other
  std::string engine;
  std::string cpu;
  int threads = 0;
  std::string gpu;  // its name; empty on a CPU
  int gpus = 0;
  int reserved_gpus = 0;         // by its hardware profile, whether or not it uses them
  uint64_t kv_memory_bytes = 0;  // the most that its cache may grow to
  int max_sequences = 0;         // candidates that its engine writes at once; 0 if unknown
  int context_length = 0;        // 0 if unknown
  Seconds stall_timeout = protocol::kStallTimeout;  // a call's longest silence
  std::vector<std::string> warnings;                // for the card
};

// A worker that has loaded its model. Any thread may ask. The destructor stops it, unless it is a
// shared one on a cluster.
class Service {
 public:
  virtual ~Service() = default;

  virtual const ServiceInfo& info() const = 0;

  // Nothing while it runs; then how it ended, such as "was killed by signal 9". It waits for up to
  // `timeout`, as a broken connection shows a moment before the exit does.
  virtual std::optional<std::string> ending(Seconds timeout = Seconds(0)) = 0;

  // Whether it is known to be well. Never so for a URL that may lead to any of several pods.
  virtual bool answers_probes() const { return false; }

  // Leads to one and the same process, where `info().url` may lead to any of several.
  virtual std::string replica_url() const { return info().url; }
};

// What the machine can spare for one worker. Zero leaves it to the worker.
struct ServiceLimits {
  int threads = 0;
  int kv_memory_mb = 0;
  int queue = 0;                     // requests that may wait
  std::vector<std::string> devices;  // its GPUs, as GpuInfo::id names them
  int gpu_memory_mb = 0;             // all that it may take on each of them
};

// A worker to be started.
struct Launch {
  std::string name;  // a submission's id, for the log
  ServiceSpec spec;
  ServiceLimits limits;
  std::optional<ClusterWork> cluster_work;

  // Whether it serves users. On a cluster such a worker belongs to the installation: every server
  // that asks for the same launch gets it, and it stays for as long as a submission needs it.
  bool is_shared = false;
};

// Any thread may call.
class Deployer {
 public:
  virtual ~Deployer() = default;

  virtual std::unique_ptr<Task> run(const TaskSpec& spec) = 0;

  // Returns once the worker takes requests. Throws as Task::next_line does.
  virtual std::unique_ptr<Service> start(const Launch& launch, const std::stop_token& stop) = 0;

  // Whether ClusterWork and shared workers run on other machines than the server's.
  virtual bool is_remote() const { return false; }
};

// The server's settings for what runs models on its own machine.
struct EngineOptions {
  protocol::Engine engine = protocol::Engine::Auto;  // for a submission that leaves it open
  std::string device;
  std::optional<int> gpu_layers;
  std::string vllm_command = "vllm";
  std::vector<std::string> vllm_args;
  bool has_llama = false;                            // this build
  Seconds start_timeout = std::chrono::minutes(15);  // for a worker to load its model
};

// Child processes of `program`, which end when this process does, however it ends. A worker
// that stops answering its probe is killed.
std::unique_ptr<Deployer> make_process_deployer(Path program,
                                                const artifacts::ArtifactStore& artifacts,
                                                EngineOptions engines = {});

}  // namespace paddock::deploy
