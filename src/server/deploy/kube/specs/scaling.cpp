#include "server/deploy/kube/specs/scaling.h"

#include <algorithm>

#include "base/enum_names.h"
#include "domain/protocol/tenants/worker_load.h"
#include "server/deploy/kube/fields.h"
#include "server/deploy/kube/specs/pod.h"

namespace paddock::deploy::kube {
namespace {

constexpr auto kModeNames = enum_names<ServingMode>("Standard", "Knative");
constexpr auto kLegacyModeNames = enum_names<ServingMode>("RawDeployment", "Serverless");

// KServe's own autoscaler for a Deployment knows only CPU and memory, which a GPU worker hardly
// uses.
bool needs_keda(const HardwareProfile& profile) {
  return profile.mode == ServingMode::Standard && profile.gpus > 0 &&
         profile.max_replicas > profile.min_replicas;
}

// KEDA divides the query's answer by the target, for the number of replicas.
void add_keda(const ClusterOptions& options, const HardwareProfile& profile, Json& service) {
  const std::string query =
      fmt::format(R"(sum(avg_over_time({}{{namespace="{}",worker="{}"}}[2m])))",
                  protocol::kLoadMetric, text(service, "metadata", "namespace"), name_of(service));
  const Json source{
      {"metric",
       {{"backend", "prometheus"}, {"serverAddress", options.prometheus_url}, {"query", query}}},
      {"target", {{"type", "Value"}, {"value", std::to_string(profile.target_requests)}}}};
  service["metadata"]["annotations"]["serving.kserve.io/autoscalerClass"] = "keda";
  Json& predictor = service["spec"]["predictor"];
  predictor["autoScaling"]["metrics"].push_back({{"type", "External"}, {"external", source}});
  // Where KServe's own scraping is on, it would overwrite the port and the path.
  predictor["annotations"] = {{"serving.kserve.io/enable-prometheus-scraping", "false"},
                              {"prometheus.io/scrape", "true"},
                              {"prometheus.io/port", std::to_string(kWorkerPort)},
                              {"prometheus.io/path", protocol::kLoadMetricPath}};
}

}  // namespace

std::string_view mode_name(ServingMode mode, bool is_legacy) {
  return is_legacy ? kLegacyModeNames.of(mode) : kModeNames.of(mode);
}

std::optional<ServingMode> parse_mode(std::string_view name) {
  return kModeNames.parse(name).or_else([&] { return kLegacyModeNames.parse(name); });
}

std::string recorded_mode(const Json& service) {
  const std::string status = text(service, "status", "deploymentMode");
  return status.empty() ? text(service, "metadata", "annotations", kModeNote) : status;
}

bool lacks_autoscaler(const ClusterOptions& options, const HardwareProfile& profile) {
  return needs_keda(profile) && options.prometheus_url.empty();
}

void add_scaling(const ClusterOptions& options, const HardwareProfile& profile, Json& service) {
  service["metadata"]["annotations"][kModeNote] = mode_name(profile.mode);
  Json& predictor = service["spec"]["predictor"];
  predictor["minReplicas"] = profile.min_replicas;
  predictor["maxReplicas"] = profile.max_replicas;
  if (profile.mode == ServingMode::Knative) {
    predictor["scaleMetric"] = "concurrency";
    predictor["scaleTarget"] = profile.target_requests;
  } else if (lacks_autoscaler(options, profile)) {
    predictor["maxReplicas"] = std::max(profile.min_replicas, 1);
  } else if (needs_keda(profile)) {
    add_keda(options, profile, service);
  }
}

}  // namespace paddock::deploy::kube
