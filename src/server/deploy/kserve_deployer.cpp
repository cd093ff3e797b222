#include "base/log.h"
#include "server/deploy/cluster.h"
#include "server/deploy/kube/inference_service.h"
#include "server/deploy/kube/job_task.h"
#include "server/deploy/kube/reconcile.h"
#include "server/deploy/kube/specs/scaling.h"

namespace paddock::deploy {
namespace {

std::vector<Json> printable(kube::Workload workload) {
  std::vector<Json> objects;
  objects.push_back(std::move(workload.object));
  if (workload.secret.is_null()) return objects;
  for (Json& value : workload.secret["stringData"]) value = "(hidden)";
  objects.push_back(std::move(workload.secret));
  return objects;
}

class KServeDeployer final : public Cluster {
 public:
  KServeDeployer(ClusterOptions options, std::string seed,
                 const artifacts::ArtifactStore& artifacts, std::unique_ptr<Deployer> local)
      : workloads_(std::move(options), std::move(seed), artifacts), local_(std::move(local)) {}

  std::unique_ptr<Task> run(const TaskSpec& spec) override {
    return spec.cluster_work ? kube::run_job(workloads_, spec) : local_->run(spec);
  }

  std::unique_ptr<Service> start(const Launch& launch, const std::stop_token& stop) override {
    if (!launch.cluster_work && !launch.is_shared) return local_->start(launch, stop);
    return kube::start_inference_service(workloads_, launch, stop);
  }

  void reconcile(const std::function<Demand()>& look_up) override {
    kube::reconcile(workloads_, look_up);
  }

  std::vector<Json> manifests(const TaskSpec& spec) const override {
    if (!spec.cluster_work) return {};
    return printable(workloads_.manifests().job(spec));
  }

  std::vector<Json> manifests(const Launch& launch) const override {
    const kube::Manifests& manifests = workloads_.manifests();
    return printable(manifests.worker(launch, manifests.new_name(launch)));
  }

 private:
  const kube::Workloads workloads_;
  const std::unique_ptr<Deployer> local_;
};

}  // namespace

std::unique_ptr<Cluster> make_kserve_deployer(ClusterOptions options, std::string seed,
                                              const artifacts::ArtifactStore& artifacts,
                                              std::unique_ptr<Deployer> local) {
  for (const auto& [name, profile] : options.profiles.by_name()) {
    if (!kube::lacks_autoscaler(options, profile)) continue;
    log::warning(
        "the hardware profile {} stays at its min_replicas; to scale on requests, install KEDA and "
        "set prometheus_url, or give it the knative mode",
        name);
  }
  return std::make_unique<KServeDeployer>(std::move(options), std::move(seed), artifacts,
                                          std::move(local));
}

}  // namespace paddock::deploy
