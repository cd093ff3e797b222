#include "api/platform.h"

#include "base/process.h"

namespace paddock::api {
namespace {

constexpr Seconds kReconcileInterval{1};
constexpr Seconds kSweepInterval{600};

// The folder holds private models and hub tokens, so a new one is closed to other users.
std::unique_ptr<store::Database> open_database(const Path& data_folder) {
  if (std::error_code unreadable; !std::filesystem::exists(data_folder, unreadable)) {
    make_folder(data_folder);
    std::filesystem::permissions(data_folder, std::filesystem::perms::owner_all);
  }
  return store::open_sqlite(data_folder / "paddock.db");
}

}  // namespace

Platform::Platform(const Path& data_folder, Settings chosen, bool takes_any_job)
    : settings(std::move(chosen)),
      database(open_database(data_folder)),
      artifacts(artifacts::open_folder_store(data_folder / "artifacts")),
      deployer(deploy::make_process_deployer(own_executable(), *artifacts)),
      guard(*database, clock, settings.access),
      submissions(*database, *artifacts, clock),
      uploads(*database, clock, data_folder / "uploads", settings.most_upload_bytes),
      gateway(*database, *artifacts, *deployer, metrics, settings.gateway),
      pipeline{.artifacts = *artifacts,
               .uploads = uploads,
               .deployer = *deployer,
               .gateway = gateway,
               .metrics = metrics,
               .work_folder = data_folder / "work",
               .options = settings.pipeline},
      reconciler(*database, clock, gateway),
      reconciling("reconciling workers", kReconcileInterval, [this] { reconciler.reconcile(); }),
      sweeping("removing leftovers", kSweepInterval,
               [this] {
                 uploads.remove_expired();
                 pipeline.remove_leftovers(*database);
               }),
      jobs(*database, clock, std::bind_front(&pipeline::Pipeline::run, &pipeline),
           {.most_at_once = settings.most_jobs, .takes_any = takes_any_job}) {}

submission::Spec Platform::with_defaults(submission::Spec spec) const {
  if (spec.reward.kind == submission::Reward::Kind::Default) spec.reward = settings.reward_model;
  return spec;
}

void Platform::notice_change(const std::string& submission_id) {
  jobs.offer(submission_id);
  reconciling.wake();
}

}  // namespace paddock::api
