#include "server/lifecycle/jobs/reconciler.h"

#include "base/crypto/hash.h"
#include "base/log.h"
#include "server/store/models/submissions.h"

namespace paddock::lifecycle {
namespace {

constexpr Seconds kInstanceLease{30};

}  // namespace

Reconciler::Reconciler(store::Database& database, const Clock& clock, Fleet& fleet)
    : database_(database), clock_(clock), fleet_(fleet), server_id_(random_hex(8)) {}

Reconciler::~Reconciler() {
  try {
    if (!published_.empty()) publish({});
  } catch (const std::exception& error) {
    log::warning("this server's workers stay listed until their lease ends: {}", error.what());
  }
}

void Reconciler::reconcile() {
  for (const store::Instance& instance : fleet_.instances()) {
    const auto status = store::find_status(database_, instance.submission_id);
    const bool is_wanted = status && (may_serve(*status) || status == submission::Status::Pending);
    if (!is_wanted) fleet_.release(instance.submission_id);
  }

  std::vector<store::Instance> instances = fleet_.instances();
  const bool is_stale =
      !published_.empty() && clock_.now() >= after(published_at_, kInstanceLease / 3);
  if (instances != published_ || is_stale) publish(std::move(instances));
}

void Reconciler::publish(std::vector<store::Instance> instances) {
  const Time now = clock_.now();
  database_.transact([&](store::Sql& sql) {
    store::publish_instances(sql, server_id_, instances, now, after(now, kInstanceLease));
  });
  published_ = std::move(instances);
  published_at_ = now;
}

}  // namespace paddock::lifecycle
