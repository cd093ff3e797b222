#include <nlohmann/json.hpp>

#include "base/os/disk.h"
#include "server/api/openapi/openapi.h"
#include "server/api/routes.h"
#include "server/gateway/reply_metrics.h"
#include "server/platform/platform.h"
#include "server/store/models/submissions.h"

namespace paddock::api {
namespace {

using access::Action;
using access::Caller;
using submission::Status;

constexpr Metrics::Name kSubmissions{"paddock_submissions", "Submissions in each status"};
constexpr uint64_t kMinFreeBytes = 1'000'000;

http::Reply alive(Platform&, http::Call&, const Caller&) {
  return http::json_reply({{"status", "ok"}});
}

http::Reply ready(Platform& platform, http::Call& call, const Caller& caller) {
  store::find_status(*platform.database, "");  // throws if the database does not answer
  const uint64_t free_bytes = disk_of(platform.pipeline.work_folder).free_bytes;
  if (platform.settings.database.empty() && free_bytes < kMinFreeBytes) {
    fail(ErrorKind::Unavailable,
         "the data folder's disk is full, so the database cannot be written; free some space");
  }
  return alive(platform, call, caller);
}

// A tenant's cache hits are for it and for admins, and a model's figures for those who may use it.
std::string metrics_page(Platform& platform, const Caller& caller) {
  if (access::has_role_for(caller, Action::Administer)) return platform.metrics.render();
  std::map<std::string, bool> may_use;
  return platform.metrics.render([&](const Metrics::Labels& labels) {
    if (labels.contains("tenant") && labels.at("tenant") != caller.tenant()) return false;
    if (!labels.contains("model")) return true;
    const auto [known, is_new] = may_use.try_emplace(labels.at("model"));
    if (is_new) {
      const auto record = store::find_submission(*platform.database, known->first);
      known->second = record && access::may_act_on(caller, Action::Chat, record->owner.name);
    }
    return known->second;
  });
}

http::Reply metrics(Platform& platform, http::Call&, const Caller& caller) {
  const auto counts = store::count_by_status(*platform.database);
  for (const Status status : submission::kStatuses) {
    platform.metrics.set(kSubmissions, counts.contains(status) ? counts.at(status) : 0,
                         {{"status", std::string(to_string(status))}});
  }
  std::string page = metrics_page(platform, caller);
  gateway::forget_stopped_models(platform.metrics, *platform.database);  // now that they are read
  return http::text_reply(std::move(page), std::string(Metrics::kContentType));
}

http::Reply description(Platform& platform, http::Call&, const Caller&) {
  return http::json_reply(describe_api(all_routes(platform.settings)));
}

}  // namespace

std::vector<Route> monitor_routes() {
  return {
      {"GET", "/healthz", std::nullopt, "Whether the server runs", "", "Health", alive},
      {"GET", "/readyz", std::nullopt, "Whether it can use its database", "", "Health", ready},
      {"GET", "/metrics", Action::Monitor, "Metrics, for Prometheus", "", "Text", metrics},
      {"GET", "/openapi.json", Action::Monitor, "This description", "", "OpenApi", description},
  };
}

}  // namespace paddock::api
