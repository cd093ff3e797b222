#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/net/http_server.h"
#include "domain/protocol/event_stream.h"
#include "domain/protocol/reply_json.h"
#include "server/deploy/deployer.h"

namespace paddock::gateway {

// Workers that speak the real protocol on loopback, and fail or stall when a test says so. Each
// replies with its name: its model's, and its number among all that were started ("a1", "b2").
class ScriptedWorkers final : public deploy::Deployer {
 public:
  // Runs in the worker before it replies, but after the first delta of a stream.
  using Script = std::function<void(const std::string& worker, const std::string& prompt)>;

  Script script = [](const std::string&, const std::string&) {};
  std::function<void(const std::string& worker)> on_start = [](const std::string&) {};  // may throw
  std::atomic<bool> is_cluster = false;
  std::atomic<bool> starts_fail = false;
  std::atomic<uint64_t> cache_bytes = 0;
  Seconds stall_timeout = protocol::kStallTimeout;  // they send no heartbeats
  std::atomic<bool> probes_pass = false;
  std::atomic<int> starts = 0;
  std::atomic<int> calls = 0;
  std::atomic<size_t> max_at_once = 0;

  std::vector<std::string> running() {
    const std::scoped_lock lock(mutex_);
    return running_;
  }

  deploy::ServiceLimits limits_of(const std::string& worker) {
    const std::scoped_lock lock(mutex_);
    return limits_.at(worker);
  }

  // Its calls break off from now on.
  void kill(const std::string& worker) {
    const std::scoped_lock lock(mutex_);
    std::erase(running_, worker);
  }

  bool is_remote() const override { return is_cluster; }
  std::unique_ptr<deploy::Task> run(const deploy::TaskSpec&) override { return nullptr; }

  std::unique_ptr<deploy::Service> start(const deploy::Launch& launch,
                                         const std::stop_token&) override {
    const std::string worker = launch.name + std::to_string(++starts);
    if (starts_fail) fail(ErrorKind::Invalid, "bad weights");
    on_start(worker);
    const std::scoped_lock lock(mutex_);
    limits_[worker] = launch.limits;
    running_.push_back(worker);
    max_at_once = std::max(max_at_once.load(), running_.size());
    return std::make_unique<Worker>(*this, worker);
  }

 private:
  class Worker final : public deploy::Service {
   public:
    Worker(ScriptedWorkers& all, std::string name) : all_(all), name_(std::move(name)) {}
    ~Worker() override { all_.kill(name_); }

    const deploy::ServiceInfo& info() const override { return info_; }
    std::optional<std::string> ending(Seconds) override {
      if (std::ranges::contains(all_.running(), name_)) return std::nullopt;
      return "was killed by signal 9";
    }
    bool answers_probes() const override { return all_.probes_pass; }

   private:
    http::Routes routes() {
      http::Routes routes;
      routes.add("POST", "/reply", [this](http::Call& call) {
        ++all_.calls;
        const protocol::ReplyRequest request = protocol::parse_reply_request(call.json());
        if (!request.stream) return http::json_reply(reply(request));
        return http::event_stream_reply([this, request](const http::Send& send) {
          send(protocol::encode_event(protocol::to_json(protocol::Delta{.text = name_})));
          send(protocol::encode_event(reply(request)));
        });
      });
      return routes;
    }

    Json reply(const protocol::ReplyRequest& request) {
      all_.script(name_, std::get<std::string>(request.input));
      if (ending({})) fail(ErrorKind::Unavailable, "broken off");
      return protocol::to_json(protocol::Reply{.candidates = {{name_}}, .usage = {7, 3, 5}});
    }

    ScriptedWorkers& all_;
    std::string name_;
    http::Server server_{routes()};
    deploy::ServiceInfo info_{.url = server_.url(),
                              .key = "k",
                              .kv_memory_bytes = all_.cache_bytes,
                              .stall_timeout = all_.stall_timeout};
  };

  std::mutex mutex_;
  std::vector<std::string> running_;
  std::map<std::string, deploy::ServiceLimits> limits_;
};

// Every artifact is there, and empty unless it is in `manifests`.
class WeightlessArtifacts final : public artifacts::ArtifactStore {
 public:
  std::map<std::string, artifacts::Manifest, std::less<>> manifests;

  std::optional<artifacts::Manifest> find(std::string_view key) const override {
    const auto found = manifests.find(key);
    return found != manifests.end() ? found->second : artifacts::Manifest();
  }
  std::string put(const Path&, const artifacts::Watch&) override { return ""; }
  std::string put_copy(const Path&, const artifacts::Watch&) override { return ""; }
  void remove(std::string_view) override {}
  void remove_leftovers(Time) override {}
  std::vector<artifacts::StoredArtifact> list() const override { return {}; }
  std::string location(std::string_view key) const override { return std::string(key); }
};

}  // namespace paddock::gateway
