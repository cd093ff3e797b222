#include <nlohmann/json.hpp>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <thread>

#include "base/crypto/hash.h"
#include "base/net/http_client.h"
#include "base/strings.h"
#include "server/deploy/child_task.h"
#include "server/deploy/deployer.h"
#include "server/deploy/worker_task.h"

namespace paddock::deploy {
namespace {

constexpr Seconds kTimeToStopVllm{20};

class ChildService final : public Service {
 public:
  ChildService(const std::string& name, const Path& program, const TaskSpec& spec,
               const std::stop_token& stop)
      : child_("the worker of " + name, program, spec) {
    const std::optional<std::string> line = child_.next_line(stop);
    if (!line) fail(ErrorKind::Unavailable, "the worker of {} ended before it was ready", name);
    const Json ready = parse_json(*line, "the worker's first line");
    info_ = read_service_info(ready, ready.at("url"), spec.secrets.at("PADDOCK_KEY"));
    reported_ = std::async(std::launch::async, [this] { return child_.log_until_exit(); });
    prober_ = std::jthread([this](const std::stop_token& ending) { kill_if_frozen(ending); });
  }

  ~ChildService() override {
    // A killed vLLM leaves shared memory behind, and frees its GPU only some time later.
    if (info_.engine == to_string(protocol::Engine::Vllm)) {
      child_.process().terminate();
      child_.process().wait_for(kTimeToStopVllm);
    }
    child_.process().kill();
  }

  const ServiceInfo& info() const override { return info_; }

  std::optional<std::string> ending(Seconds timeout) override {
    const std::optional<ExitStatus> status = child_.process().wait_for(timeout);
    if (status && is_frozen_) return "showed no sign of life and was killed";
    if (status && (status->code != 0 || status->signal == SIGABRT) &&
        reported_.wait_for(Seconds(1)) == std::future_status::ready) {
      if (const auto& failure = reported_.get()) return fmt::format("ended: {}", failure->what());
      // That is how llama.cpp ends at any error on a GPU.
      if (status->signal == SIGABRT && !child_.last_words().empty()) {
        return "aborted after saying: " + child_.last_words();
      }
    }
    return status.transform(&ExitStatus::describe);
  }

  bool answers_probes() const override { return misses_ == 0; }

 private:
  // As a kubelet does for a pod. Misses are counted, not timed, so that a pause of the whole
  // machine is held against nobody.
  void kill_if_frozen(const std::stop_token& stop) {
    constexpr std::chrono::seconds kPeriod{3};
    const http::Client http;
    while (misses_.load() * kPeriod < protocol::kStallTimeout) {
      const Stopwatch round;
      try {
        const http::Request probe{
            .url = info_.url + "/healthz", .total_timeout = kPeriod, .stop = stop};
        misses_ = http.send(probe).ok() ? 0 : misses_ + 1;
      } catch (const Error&) {
        ++misses_;
      }
      if (!sleep_for(kPeriod - round.elapsed(), stop) || ending(Seconds(0))) return;
    }
    is_frozen_ = true;
    child_.process().kill();
  }

  ChildTask child_;
  ServiceInfo info_;
  std::atomic<int> misses_ = 0;  // probes in a row
  std::atomic<bool> is_frozen_ = false;
  // Reads its output meanwhile: a worker whose pipe filled up would hang.
  std::shared_future<std::optional<Error>> reported_;
  std::jthread prober_;
};

// Does nothing if the task has the flag already.
void add_default(TaskSpec& task, std::string_view flag, std::string_view value) {
  const std::string prefix = fmt::format("{}=", flag);
  const auto is_flag = [&](const std::string& argument) { return argument.starts_with(prefix); };
  if (std::ranges::any_of(task.arguments, is_flag)) return;
  task.arguments.insert(task.arguments.begin() + 1, prefix + std::string(value));
}

class ProcessDeployer final : public Deployer {
 public:
  ProcessDeployer(Path program, const artifacts::ArtifactStore& artifacts, EngineOptions engines)
      : program_(std::move(program)), artifacts_(artifacts), engines_(std::move(engines)) {}

  std::unique_ptr<Task> run(const TaskSpec& spec) override {
    return std::make_unique<ChildTask>("paddock " + spec.arguments.at(0), program_,
                                       spec.arguments[0] == "quantize" ? with_engine(spec) : spec);
  }

  std::unique_ptr<Service> start(const Launch& launch, const std::stop_token& stop) override {
    TaskSpec task = worker_task(launch, artifacts_, launch.name, random_hex(24));
    task.arguments.emplace_back("--port=0");
    task.stall_timeout = engines_.start_timeout;
    if (launch.spec.engine == protocol::Engine::Vllm) {
      task.arguments.push_back("--vllm-command=" + engines_.vllm_command);
      for (const std::string& argument : engines_.vllm_args) {
        task.arguments.push_back("--vllm-arg=" + argument);
      }
    }
    return std::make_unique<ChildService>(launch.name, program_, with_engine(task), stop);
  }

 private:
  TaskSpec with_engine(TaskSpec task) const {
    const bool asks_for_native = std::ranges::contains(task.arguments, "--engine=native");
    // The setting `vllm` acts when a submission is accepted, as it decides the artifact.
    if (engines_.engine != protocol::Engine::Vllm) {
      add_default(task, "--engine", to_string(engines_.engine));
    }
    // A submission may ask for the CPU engine on a server that has GPUs.
    if (asks_for_native) return task;
    // Without llama.cpp only vLLM can use the GPUs that are named, and a judge needs none.
    const bool is_device_for_vllm = !engines_.has_llama && !engines_.gpu_layers &&
                                    to_lower(engines_.device) != "cpu" &&
                                    find_program(engines_.vllm_command);
    if (is_device_for_vllm && !std::ranges::contains(task.arguments, "--engine=vllm")) return task;
    if (!engines_.device.empty()) add_default(task, "--device", engines_.device);
    if (engines_.gpu_layers)
      add_default(task, "--gpu-layers", std::to_string(*engines_.gpu_layers));
    return task;
  }

  Path program_;
  const artifacts::ArtifactStore& artifacts_;
  EngineOptions engines_;
};

}  // namespace

std::unique_ptr<Deployer> make_process_deployer(Path program,
                                                const artifacts::ArtifactStore& artifacts,
                                                EngineOptions engines) {
  return std::make_unique<ProcessDeployer>(std::move(program), artifacts, std::move(engines));
}

}  // namespace paddock::deploy
