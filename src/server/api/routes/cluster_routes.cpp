#include <nlohmann/json.hpp>

#include "server/api/routes.h"
#include "server/lifecycle/aliases.h"
#include "server/pipeline/cluster_needs.h"
#include "server/platform/platform.h"

namespace paddock::api {
namespace {

http::Reply manifest(Platform& platform, http::Call& call, const access::Caller&) {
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

std::vector<Route> cluster_routes() {
  return {{"GET", "/models/{id}/manifest", access::Action::Administer,
           "Show the Kubernetes objects that it runs as, without secrets", "", "Manifest",
           manifest}};
}

}  // namespace paddock::api
