#include "server/deploy/kube/reconcile.h"

#include <map>

#include "base/log.h"
#include "server/deploy/kube/fields.h"
#include "server/deploy/kube/pod_status.h"

namespace paddock::deploy::kube {
namespace {

void remove_orphan(const Workloads& workloads, const Resource& resource, const Json& object) {
  log::info("removing the {} {}, which no submission needs", resource.kind, name_of(object));
  workloads.discard(resource, object);
}

void repair(const Workloads& workloads, const Launch& launch, std::optional<Json> existing) {
  const std::string name = existing ? name_of(*existing) : workloads.manifests().new_name(launch);
  if (!existing) existing = workloads.find(kServices, name);
  if (existing && is_being_deleted(*existing)) return;

  // Its mode cannot be changed. One that serves is worth more than the mode, and keeps its own.
  const Manifests& manifests = workloads.manifests();
  const WorkerWorkload wanted = manifests.worker(launch, name, existing.value_or(Json()));
  if (existing && address_of(*existing).empty() &&
      wanted.mode != manifests.worker(launch, name).mode) {
    log::info("{}: replacing its InferenceService {}, which is in another mode", launch.name, name);
    return workloads.discard(kServices, *existing);
  }

  const Json applied = workloads.apply(wanted, existing);
  if (!existing) {
    log::info("{}: created its missing InferenceService {}", launch.name, name);
  } else if (field(applied, "metadata", "generation") !=
             field(*existing, "metadata", "generation")) {
    log::info("{}: brought its InferenceService {} up to date", launch.name, name);
  }
}

}  // namespace

void reconcile(const Workloads& workloads, const std::function<Demand()>& look_up) {
  const std::vector<Json> jobs = workloads.list(kJobs);
  const std::vector<Json> services = workloads.list(kServices);
  const Demand demand = look_up();

  const auto is_cluster_work_of_pipeline = [&](const Json& object) {
    return demand.in_pipeline.contains(text(object, "metadata", "annotations", kSubmissionNote));
  };
  for (const Json& job : jobs) {
    if (!is_cluster_work_of_pipeline(job)) remove_orphan(workloads, kJobs, job);
  }

  // If two servers made duplicates at the same moment, the older one stays.
  const Manifests& manifests = workloads.manifests();
  std::map<std::string, std::optional<Json>> shared;
  for (const Launch& launch : demand.serving) shared[manifests.fingerprint(launch)];
  for (const Launch& launch : demand.pending) shared[manifests.fingerprint(launch)];
  for (const Json& service : services) {
    const auto place = shared.find(text(service, "metadata", "labels", kWorkerLabel));
    if (place != shared.end() && !place->second) {
      place->second = service;
    } else if (!is_cluster_work_of_pipeline(service)) {
      remove_orphan(workloads, kServices, service);
    }
  }

  for (const Launch& launch : demand.serving) {
    auto place = shared.extract(manifests.fingerprint(launch));
    try {
      if (place) repair(workloads, launch, std::move(place.mapped()));
    } catch (const Error& error) {
      log::warning("{}: its InferenceService was not reconciled: {}", launch.name, error.what());
    }
  }
}

}  // namespace paddock::deploy::kube
