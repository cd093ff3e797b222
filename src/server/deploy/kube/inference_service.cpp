#include "server/deploy/kube/inference_service.h"

#include <mutex>

#include "base/log.h"
#include "domain/protocol/errors.h"
#include "server/deploy/kube/fields.h"
#include "server/deploy/kube/pod_status.h"
#include "server/deploy/kube/progress_watch.h"
#include "server/deploy/kube/specs/pod.h"
#include "server/deploy/worker_task.h"

namespace paddock::deploy::kube {
namespace {

// Knative counts only what goes through its proxy, and would take the pod for idle otherwise.
constexpr int kKnativeProxyPort = 8012;

class InferenceService final : public Service {
 public:
  InferenceService(const Workloads& workloads, Launch launch)
      : workloads_(workloads),
        launch_(std::move(launch)),
        wanted_(workloads.manifests().worker(launch_, workloads.manifests().new_name(launch_))) {}

  ~InferenceService() override {
    if (!launch_.is_shared) workloads_.discard(kServices, object_);
  }

  void bring_up(const std::stop_token& stop) {
    ProgressWatch watch("the worker of " + launch_.name, wanted_.startup_timeout,
                        workloads_.options().poll_interval, launch_.cluster_work);
    while (!look(watch, stop)) {
      if (const std::optional<Error> stall = watch.stall()) throw Error(*stall);
      watch.pause(stop);
    }
  }

  const ServiceInfo& info() const override { return info_; }

  // Kubernetes restarts its pods, so it has ended only when the object has. Without a timeout this
  // asks nobody, as the mesh calls it for every request.
  std::optional<std::string> ending(Seconds timeout) override {
    const std::optional<std::string> found = timeout > Seconds(0) ? ask_ending() : std::nullopt;
    const std::scoped_lock lock(mutex_);
    if (!ending_) ending_ = found;
    return ending_;
  }

  std::string replica_url() const override {
    if (field(wanted_.object, "spec", "predictor", "maxReplicas") == 1) return info_.url;
    const std::vector<Json> ready = ready_among(list_pods());
    if (ready.empty()) fail(ErrorKind::Unavailable, "{} has no ready pod", name_of(object_));
    const std::string host = text(ready.front(), "status", "podIP");
    return fmt::format("http://{}:{}", host.contains(':') ? "[" + host + "]" : host,
                       wanted_.mode == ServingMode::Knative ? kKnativeProxyPort : kWorkerPort);
  }

 private:
  std::vector<Json> list_pods() const {
    return workloads_.api().list(kPods, "serving.kserve.io/inferenceservice=" + name_of(object_));
  }

  bool look(ProgressWatch& watch, const std::stop_token& stop) {
    std::vector<Json> pods;
    std::vector<Json> events;
    const bool is_reached = watch.reach([&] {
      refresh();
      if (object_.is_null()) return;
      pods = list_pods();
      // Once there is an address, any warning is of the past.
      if (!address_of(object_).empty()) return;
      events =
          workloads_.api().list(kEvents, "", "type=Warning,involvedObject.uid=" + uid_of(object_));
    });
    if (!is_reached || object_.is_null()) return false;

    if (may_serve(object_, pods) && watch.reach([&] { try_out(stop); })) {
      if (const Json& ready = condition(object_, "PredictorReady");
          text(ready, "status") == "False") {
        log::warning("{} serves, though KServe reports {}: {}", name_of(object_),
                     text(ready, "reason"), text(ready, "message"));
      }
      watch.await("");
      return true;
    }
    // What is wrong with an update's pods says nothing against those that serve.
    const bool is_serving = !address_of(object_).empty() && !ready_among(pods).empty();
    watch.await(is_serving ? "" : awaited(pods, events));
    return false;
  }

  // Leaves object_ null while an older object of the same name is still being deleted.
  void refresh() {
    if (!object_.is_null()) {
      const std::optional<Json> found = workloads_.find(kServices, name_of(object_));
      object_ = found && !is_being_deleted(*found) ? *found : Json();
      return;
    }
    std::optional<Json> existing;
    if (launch_.is_shared) existing = find_shared();
    if (existing) {
      wanted_ = workloads_.manifests().worker(launch_, name_of(*existing), *existing);
      workloads_.provide_secret(wanted_, *existing, false);
      object_ = std::move(*existing);  // changing it is for the leader, lest servers disagree
      return;
    }
    existing = workloads_.find(kServices, name_of(wanted_.object));
    if (existing && is_being_deleted(*existing)) return;
    wanted_ =
        workloads_.manifests().worker(launch_, name_of(wanted_.object), existing.value_or(Json()));
    object_ = workloads_.apply(wanted_, existing);
    log::info("{} the InferenceService {}", existing ? "adopted" : "created", name_of(object_));
  }

  std::optional<Json> find_shared() const {
    const std::vector<Json> twins = workloads_.list(
        kServices, fmt::format("{}={}", kWorkerLabel, workloads_.manifests().fingerprint(launch_)));
    if (twins.empty()) return std::nullopt;
    return twins.front();
  }

  std::string awaited(const std::vector<Json>& pods, const std::vector<Json>& events) const {
    try {
      check_reconciliation(object_, events);
      check_model_status(object_);
      if (!pods.empty()) return awaited_by(pods, name_of(object_));
      return awaited_without_pod(text(condition(object_, "PredictorReady"), "message"));
    } catch (const Error&) {
      // The pipeline's next attempt would read the same verdict, so it gets a new object.
      if (launch_.cluster_work && !holds(object_, "Ready")) workloads_.discard(kServices, object_);
      throw;
    }
  }

  // An endpoint is not asked: that it is down says nothing against the worker in front of it.
  void try_out(const std::stop_token& stop) {
    const std::string url = address_of(object_);
    if (url.empty()) fail(ErrorKind::Unavailable, "KServe has given it no address");
    const http::Client http;
    const auto call = [&](const char* path, const Json& body) {
      const http::Response response =
          http.send({.method = body.is_null() ? "GET" : "POST",
                     .url = url + path,
                     .headers = {{"Authorization", "Bearer " + wanted_.key},
                                 {"Content-Type", "application/json"}},
                     .body = body.is_null() ? "" : dump_json(body),
                     .stop = stop});
      if (response.ok()) return parse_json(response.body, "the worker's answer");
      // Only the worker says 400. A route that is not ready yet gives 404 as readily as 503.
      fail(response.status == 400 ? ErrorKind::Invalid : ErrorKind::Unavailable,
           "its predictor answers {}: {}", response.status,
           protocol::parse_error(response.status, response.body).what());
    };
    Seconds stall_timeout = protocol::kStallTimeout;
    if (wanted_.scales_to_zero) {
      // Its route holds a call, in silence, until a pod has started.
      stall_timeout = std::max(wanted_.startup_timeout, stall_timeout);
    } else {
      // A frozen pod counts as ready until its probes have failed, and should not hold us up.
      http.send({.url = url + "/healthz", .total_timeout = std::chrono::seconds(3), .stop = stop});
    }
    if (!launch_.spec.model_artifact.empty()) {
      call("/v1/completions", {{"prompt", "Hello"}, {"max_tokens", 1}});
    } else if (!launch_.spec.endpoint) {
      call("/score", {{"texts", Json::array({"Hello"})}});
    }
    info_ = read_service_info(call("/info", nullptr), url, wanted_.key);
    info_.reserved_gpus = wanted_.gpus;
    info_.stall_timeout = stall_timeout;
  }

  std::optional<std::string> ask_ending() const {
    try {
      const std::optional<Json> now = workloads_.api().find(kServices, name_of(object_));
      if (!now || is_being_deleted(*now)) return "was deleted from the cluster";
      if (uid_of(*now) != uid_of(object_) || address_of(*now) != info_.url) return "was replaced";
      if (!holds(*now, "Ready") && !may_serve(*now, list_pods())) return "is no longer ready";
    } catch (const Error& error) {
      log::debug("the state of {} is not known: {}", name_of(object_), error.what());
    }
    return std::nullopt;
  }

  const Workloads& workloads_;
  const Launch launch_;

  // Constant once it is up.
  WorkerWorkload wanted_;
  Json object_;
  ServiceInfo info_;

  std::mutex mutex_;
  std::optional<std::string> ending_;
};

}  // namespace

std::unique_ptr<Service> start_inference_service(const Workloads& workloads, const Launch& launch,
                                                 const std::stop_token& stop) {
  auto service = std::make_unique<InferenceService>(workloads, launch);
  service->bring_up(stop);
  return service;
}

}  // namespace paddock::deploy::kube
