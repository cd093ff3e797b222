#include <nlohmann/json.hpp>

#include "server/api/request_body.h"
#include "server/api/routes.h"
#include "server/lifecycle/aliases.h"
#include "server/pipeline/cluster_needs.h"

namespace paddock::api {
namespace {

http::Reply collect(Platform& platform, http::Call& call, const Caller&) {
  return http::json_reply(to_json(platform.collector.collect(asks_for_dry_run(call))));
}

http::Reply manifest(Platform& platform, http::Call& call, const Caller&) {
  const auto record = lifecycle::resolve_model(*platform.database, call.parameter("id"));
  if (platform.cluster == nullptr) {
    fail(ErrorKind::Invalid,
         "this server runs jobs and workers as child processes, so it applies nothing; start it "
         "with --deployer kserve");
  }
  return http::json_reply(
      {{"apiVersion", "v1"},
       {"kind", "List"},
       {"items", pipeline::manifests_of(platform.pipeline, *platform.cluster, record)}});
}

}  // namespace

std::vector<Route> operations_routes() {
  return {
      {"GET", "/workers", Action::Read, "List the workers that run, on all servers", "",
       "WorkerListing", json_from(platform::list_workers)},
      {"GET", "/jobs", Action::Read, "List the pipelines that run or wait, in the queue's order",
       "", "JobListing", json_from(platform::list_jobs)},
      {"POST", "/gc", Action::Administer,
       "Remove what nothing refers to, and downloaded weights past their budget", "GcRequest",
       "GcReport", collect},
      {"GET", "/models/{id}/manifest", Action::Administer,
       "Show the Kubernetes objects that it runs as, without secrets", "", "Manifest", manifest},
  };
}

}  // namespace paddock::api
