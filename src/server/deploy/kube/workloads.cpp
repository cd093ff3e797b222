#include "server/deploy/kube/workloads.h"

#include <algorithm>

#include "base/log.h"
#include "server/deploy/kube/fields.h"
#include "server/deploy/kube/specs/scaling.h"

namespace paddock::deploy::kube {

Workloads::Workloads(ClusterOptions options, std::string seed,
                     const artifacts::ArtifactStore& artifacts)
    : options_(std::move(options)),
      api_({.kubeconfig = options_.kubeconfig, .context = options_.context}, options_.name_space),
      manifests_(options_, api_.name_space(), std::move(seed), artifacts) {}

std::optional<Json> Workloads::find(const Resource& resource, const std::string& name) const {
  std::optional<Json> found = api_.find(resource, name);
  if (const auto objection = found ? objection_to(resource, *found) : std::nullopt) {
    throw Error(ErrorKind::Invalid, *objection);
  }
  return found;
}

std::vector<Json> Workloads::list(const Resource& resource, const std::string& selector) const {
  std::vector<Json> found =
      api_.list(resource, manifests_.selector() + (selector.empty() ? "" : "," + selector));
  std::erase_if(found, [&](const Json& object) {
    const auto objection = objection_to(resource, object);
    if (objection) log::warning("{}", *objection);
    return objection || is_being_deleted(object);
  });
  std::ranges::sort(found, {}, [](const Json& object) {
    return std::pair(text(object, "metadata", "creationTimestamp"), name_of(object));
  });
  return found;
}

void Workloads::provide_secret(const Workload& workload, const Json& owner, bool is_new) const {
  if (workload.secret.is_null()) return;
  Json secret = workload.secret;
  secret["metadata"]["ownerReferences"].push_back({{"apiVersion", workload.object["apiVersion"]},
                                                   {"kind", workload.object["kind"]},
                                                   {"name", name_of(owner)},
                                                   {"uid", uid_of(owner)}});
  if (api_.create(kSecrets, secret) || !is_new) return;
  api_.remove(kSecrets, secret);
  api_.create(kSecrets, secret);
}

Json Workloads::apply(const WorkerWorkload& workload, const std::optional<Json>& existing) const {
  if (existing) provide_secret(workload, *existing, false);  // before any pod that would need it
  // KServe refuses every change, even the removal of its finalizer, unless the name is its own.
  std::string mode = existing ? recorded_mode(*existing) : "";
  if (mode.empty()) mode = mode_name(workload.mode, has_legacy_mode_names());
  Json object = workload.object;
  object["metadata"]["annotations"][kModeNote] = mode;
  Json applied = api_.apply(kServices, object);
  if (!existing || uid_of(*existing) != uid_of(applied)) provide_secret(workload, applied, true);
  return applied;
}

void Workloads::discard(const Resource& resource, const Json& object) const noexcept {
  try {
    if (!object.is_null()) api_.remove(resource, object);
  } catch (const std::exception& error) {
    log::warning("the {} {} will be removed later: {}", resource.kind, name_of(object),
                 error.what());
  }
}

// KServe tells its version to nobody with our rights, and takes a mode that it does not know for
// its default without a word. But its webhook allows a rollout strategy only in the standard mode.
bool Workloads::has_legacy_mode_names() const {
  Json probe{{"apiVersion", kServices.version}, {"kind", kServices.kind}};
  probe["metadata"] = {{"name", "paddock-probe"},
                       {"annotations", {{kModeNote, mode_name(ServingMode::Standard)}}}};
  Json& predictor = probe["spec"]["predictor"];
  predictor["deploymentStrategy"]["type"] = "Recreate";
  predictor["containers"].push_back({{"name", "kserve-container"}, {"image", options_.image}});
  try {
    api_.dry_run(kServices, probe);
    return false;
  } catch (const Error& error) {
    if (is_retryable(error.kind())) throw;
    return std::string_view(error.what()).contains("deploymentStrategy");
  }
}

// A server on the wrong database, such as an empty one, would take all models for orphans.
std::optional<std::string> Workloads::objection_to(const Resource& resource,
                                                   const Json& object) const {
  const std::string mark = text(object, "metadata", "annotations", kDatabaseNote);
  const bool is_labelled =
      text(object, "metadata", "labels", kInstallationLabel) == options_.installation;
  if (is_labelled && (mark.empty() || mark == manifests_.database_mark())) return std::nullopt;
  return fmt::format(
      "the {} {} is of another {}, so it is left alone; check that setting, or delete it",
      resource.kind, name_of(object), is_labelled ? "database" : "installation");
}

}  // namespace paddock::deploy::kube
