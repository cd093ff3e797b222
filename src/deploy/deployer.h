#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "artifacts/artifact_store.h"
#include "base/clock.h"
#include "submission/record.h"

// Runs what the server must not: anything that opens a model's files.
namespace paddock::deploy {

// A paddock command that runs to its end.
struct TaskSpec {
  std::vector<std::string> arguments;
  std::map<std::string, std::string> secrets;  // environment variables

  // It is given up as hung after this long without a line of output.
  Seconds most_silence = std::chrono::minutes(15);
};

// It is killed when this is destroyed. For one thread at a time.
class Task {
 public:
  virtual ~Task() = default;

  // The next line of its standard output, or nothing once it has ended well. If it has ended badly,
  // this throws what it reported. A stop, a hang or a kill is Unavailable, and a crash Internal.
  virtual std::optional<std::string> next_line(const std::stop_token& stop) = 0;
};

// All that decides what a worker loads. Formatters and parameters come with each request, so
// submissions with equal specs can share workers.
struct ServiceSpec {
  std::string model_artifact;  // empty for an endpoint
  std::string reward_artifact;
  std::optional<submission::Endpoint> endpoint;
  Path endpoint_tokenizer;  // a folder, or empty

  bool operator==(const ServiceSpec&) const = default;
};

// For a basic or an endpoint submission whose artifacts have been stored.
ServiceSpec service_of(const submission::Record& record);

// What a worker says of itself once it is ready.
struct ServiceInfo {
  std::string url;
  std::string key;  // made for this one worker, which accepts no other
  std::string engine;
  int threads = 0;
  uint64_t kv_memory_bytes = 0;  // the most that its cache may grow to
};

// A worker that has loaded its model. Any thread may ask; the destructor kills it.
class Service {
 public:
  virtual ~Service() = default;

  virtual const ServiceInfo& info() const = 0;

  // Nothing while it runs; then how it ended, such as "was killed by signal 9". It waits for up to
  // `patience`, as a broken connection shows a moment before the exit does.
  virtual std::optional<std::string> ending(Seconds patience = Seconds(0)) = 0;
};

// What the machine can spare for one worker. Zero leaves it to the worker.
struct ServiceLimits {
  int threads = 0;
  int kv_memory_mb = 0;
  int queue = 0;  // requests that may wait
};

// Any thread may call.
class Deployer {
 public:
  virtual ~Deployer() = default;

  virtual std::unique_ptr<Task> run(const TaskSpec& spec) = 0;

  // Returns once the worker takes requests. Throws as Task::next_line does. `name` is for the log.
  virtual std::unique_ptr<Service> start(const std::string& name, const ServiceSpec& spec,
                                         const ServiceLimits& limits,
                                         const std::stop_token& stop) = 0;
};

// Child processes of `program`, which end when this process does, however it ends.
std::unique_ptr<Deployer> make_process_deployer(Path program,
                                                const artifacts::ArtifactStore& artifacts);

}  // namespace paddock::deploy
