#include "server/deploy/kube/pod_status.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "server/deploy/failure_log.h"
#include "server/deploy/kube/fields.h"

namespace paddock::deploy::kube {
namespace {

constexpr size_t kMaxQuote = 600;
constexpr int kFirstSignalCode = 128;

// KServe looks at no init container but its own.
void check_init_containers(const Json& pod) {
  for (const Json& container : field(pod, "status", "initContainerStatuses")) {
    const bool backs_off = text(container, "state", "waiting", "reason") == "CrashLoopBackOff";
    const Json& ended = field(container, backs_off ? "lastState" : "state", "terminated");
    const ExitStatus status = exit_status_of(ended);
    if (status.succeeded()) continue;
    fail(status.signal != 0 ? ErrorKind::Unavailable : ErrorKind::Invalid,
         "the container {} of the pod {} {}: {}", text(container, "name"), name_of(pod),
         status.describe(), excerpt(trim(text(ended, "message")), kMaxQuote));
  }
}

void check_containers(const Json& pod, const char* list, std::string_view owner) {
  for (const Json& container : field(pod, "status", list)) {
    const std::string reason = text(container, "state", "waiting", "reason");
    const std::string message = text(container, "state", "waiting", "message");
    const bool is_misconfigured = reason == "CreateContainerConfigError" &&
                                  !message.contains(fmt::format("secret \"{}-", owner));
    const bool is_hopeless = is_misconfigured || reason == "InvalidImageName" ||
                             reason == "ErrImageNeverPull" || reason == "CreateContainerError";
    if (is_hopeless || reason == "ImagePullBackOff") {
      fail(is_hopeless ? ErrorKind::Invalid : ErrorKind::Unavailable,
           "the pod {} cannot start ({}): {}", name_of(pod), reason, excerpt(message, kMaxQuote));
    }
  }
}

bool wants_gpu(const Json& pod) {
  for (const Json& container : field(pod, "spec", "containers")) {
    for (const auto& limit : field(container, "resources", "limits").items()) {
      if (limit.key().ends_with("/gpu")) return true;
    }
  }
  return false;
}

// KServe passes on the API server's words, and tries again whatever they say.
constexpr std::array kLostRaces{"the object has been modified", "already exists", "not found"};
constexpr std::array kLastingRefusals{"denied the request", "is invalid", "is forbidden",
                                      "no matches for kind", "are not available"};

std::string_view way_out_of(std::string_view refusal) {
  if (refusal.contains("must not set the field")) {
    return "; allow those in Knative's config-features, or give the hardware profile the standard "
           "mode";
  }
  if (refusal.contains("ScaledObject")) return "; install KEDA, or leave prometheus_url out";
  if (refusal.contains("Knative")) {
    return "; install Knative, or give the hardware profile the standard mode";
  }
  return "";
}

// `report` is a condition or an event.
void check_report(const Json& service, const Json& report) {
  const std::string reason = text(report, "reason");
  if (reason != "ReconcileFailed" && reason != "InternalError" &&
      reason != "ServerlessModeRejected" && reason != "Stopped") {
    return;
  }
  const std::string message = text(report, "message");
  const auto is_said = [&](const char* words) { return message.contains(words); };
  const bool lasts = std::ranges::any_of(kLastingRefusals, is_said);
  if (!lasts && std::ranges::any_of(kLostRaces, is_said)) return;
  fail(lasts ? ErrorKind::Invalid : ErrorKind::Unavailable, "KServe reports {} for {}{}{}{}",
       reason, name_of(service), message.empty() ? "" : ": ", excerpt(message, kMaxQuote),
       way_out_of(message));
}

}  // namespace

std::string awaited_by(const std::vector<Json>& pods, std::string_view owner) {
  std::string awaited;
  bool has_node = false;
  for (const Json& pod : pods) {
    if (is_being_deleted(pod)) continue;
    check_init_containers(pod);
    for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
      check_containers(pod, list, owner);
    }
    const Json& scheduled = condition(pod, "PodScheduled");
    if (text(scheduled, "status") != "False") {
      has_node = true;
      continue;
    }
    // What follows this word is about pods that could be evicted, and says little.
    const std::string message = text(scheduled, "message");
    const std::string_view cause = std::string_view(message).substr(0, message.find("preemption:"));
    awaited = fmt::format("{} ({})", wants_gpu(pod) ? "a free GPU" : "room on a node",
                          excerpt(trim(cause), kMaxQuote));
  }
  return has_node ? "" : awaited;
}

std::string awaited_without_pod(std::string_view message) {
  if (const size_t quota = message.find("exceeded quota"); quota != std::string_view::npos) {
    return fmt::format("{} ({})", message.contains("/gpu") ? "a free GPU" : "room in the namespace",
                       excerpt(message.substr(quota), kMaxQuote));
  }
  if (!message.contains("is forbidden")) return "";
  fail(ErrorKind::Invalid, "the cluster refuses its pod: {}", excerpt(message, kMaxQuote));
}

ExitStatus exit_status_of(const Json& terminated) {
  const Json& found = field(terminated, "exitCode");
  const int code = found.is_number_integer() ? found.get<int>() : 0;
  if (code > kFirstSignalCode) return {.signal = code - kFirstSignalCode};
  return {.code = code};
}

void check_model_status(const Json& service) {
  const Json& model = field(service, "status", "modelStatus");
  std::string state = text(model, "transitionStatus");
  if (state != "BlockedByFailedLoad" && state != "InvalidSpec") {
    state = text(model, "states", "targetModelState");
    if (state != "FailedToLoad") return;
  }

  // The message is the end of the container's log.
  const Json& failure = field(model, "lastFailureInfo");
  const std::string message = text(failure, "message");
  FailureLog failure_log;
  for (const std::string_view line : split(message, '\n')) {
    if (!failure_log.take_failure(line)) failure_log.note(line);
  }
  const ExitStatus status = exit_status_of(failure);
  const Error cause = status.succeeded()
                          ? Error(ErrorKind::Invalid, excerpt(trim(message), kMaxQuote))
                          : failure_log.explain("the worker", status);
  const std::string reason = text(failure, "reason");
  fail(cause.kind(), "KServe reports {} for {} ({}): {}", state, name_of(service),
       reason.empty() ? "no reason" : reason, cause.what());
}

void check_reconciliation(const Json& service, const std::vector<Json>& events) {
  check_report(service, condition(service, "PredictorReady"));
  for (const Json& event : events) check_report(service, event);
}

std::string address_of(const Json& service) {
  std::string url = text(service, "status", "address", "url");
  if (url.ends_with('/')) url.pop_back();
  return url;
}

std::vector<Json> ready_among(std::vector<Json> pods) {
  std::erase_if(pods,
                [](const Json& pod) { return is_being_deleted(pod) || !holds(pod, "Ready"); });
  return pods;
}

bool may_serve(const Json& service, const std::vector<Json>& pods) {
  if (holds(service, "Ready")) return true;
  const Json& predictor = field(service, "status", "components", "predictor");
  return !address_of(service).empty() &&
         (!ready_among(pods).empty() || !text(predictor, "latestReadyRevision").empty());
}

}  // namespace paddock::deploy::kube
