#include "server/experiments/traffic.h"

#include <algorithm>
#include <cmath>

#include "base/crypto/hash.h"
#include "base/error.h"
#include "base/strings.h"
#include "domain/submission/id.h"
#include "server/lifecycle/submissions.h"

namespace paddock::experiments {
namespace {

using store::Experiment;

constexpr size_t kMaxUserId = 256;

size_t own_arm(const Experiment& experiment, std::string_view user_id) {
  constexpr int kDigits = 13;  // 52 bits, which a double holds
  const std::string digest = sha256(experiment.salt + std::string(user_id));
  double left = std::ldexp(std::stoull(digest.substr(0, kDigits), nullptr, 16), -4 * kDigits);
  for (size_t arm = 0; arm + 1 < experiment.arms.size(); ++arm) {
    left -= experiment.arms[arm].share;
    if (left < 0) return arm;
  }
  return experiment.arms.size() - 1;
}

}  // namespace

std::optional<Experiment> experiment_named(store::Sql& sql, std::string_view model) {
  if (submission::looks_like_id(model)) return std::nullopt;
  return store::find_experiment(sql, model);
}

void note_pause(store::Sql& sql, const lifecycle::Gate& gate, Experiment& experiment) {
  const auto is_waiting = [&](const store::Arm& arm) {
    return gate.awaits_renewal(sql, lifecycle::get_submission(sql, arm.submission_id));
  };
  experiment.is_paused = gate.threshold && experiment.status == Experiment::Status::Running &&
                         std::ranges::any_of(experiment.arms, is_waiting);
}

size_t choose_arm(store::Sql& sql, const lifecycle::Gate& gate, const Experiment& experiment,
                  std::string_view user_id) {
  if (user_id.empty() || user_id.size() > kMaxUserId || user_id.contains('\0')) {
    fail(ErrorKind::Invalid,
         "{} is an experiment, so the request needs the user's id, of 1 to {} bytes: `user` on "
         "OpenAI's routes, and `user_id` elsewhere",
         experiment.id, kMaxUserId);
  }
  const size_t own = own_arm(experiment, user_id);
  if (experiment.counts_users()) return own;
  const auto may_serve = [&](size_t arm) {
    return gate.admits(sql, lifecycle::get_submission(sql, experiment.arms[arm].submission_id));
  };
  if (experiment.is_paused && may_serve(own)) return own;
  if (experiment.winner && may_serve(*experiment.winner)) return *experiment.winner;
  for (size_t arm = 0; arm < experiment.arms.size(); ++arm) {
    if (may_serve(arm)) return arm;
  }
  return 0;
}

// Looking first spares most requests a write.
void enrol(store::Sql& sql, const Experiment& experiment, std::string_view user_id,
           store::Service service) {
  if (!experiment.counts_users()) return;
  const std::optional<store::Service> before = store::find_service(sql, experiment.id, user_id);
  if (!before) {
    const int arm = static_cast<int>(own_arm(experiment, user_id));
    store::add_experiment_user(sql, experiment.id, user_id, arm, service);
  } else if (before == store::Service::Waiting && service != before) {
    store::add_requests(sql, experiment.id, user_id, service, 0);
  }
}

void count_requests(store::Sql& sql, const Experiment& experiment, std::string_view user_id,
                    store::Service service, int64_t requests) {
  if (!experiment.counts_users() || requests == 0) return;
  store::add_requests(sql, experiment.id, user_id, service, requests);
}

std::optional<Experiment> experiment_behind(store::Sql& sql, std::string_view submission_id,
                                            std::string_view user_id) {
  if (user_id.empty()) return std::nullopt;
  std::optional<Experiment> experiment = store::running_experiment_of(sql, submission_id);
  const bool is_own_arm =
      experiment && experiment->arms[own_arm(*experiment, user_id)].submission_id == submission_id;
  if (!is_own_arm || !store::find_service(sql, experiment->id, user_id)) return std::nullopt;
  return experiment;
}

Receipt report_event(store::Sql& sql, const Experiment& experiment, const store::UserEvent& event) {
  Receipt receipt;
  if (experiment.status != Experiment::Status::Running) {
    receipt.why_not_counted =
        fmt::format("the experiment is {}", store::kExperimentStatusNames.of(experiment.status));
  } else if (experiment.is_paused) {
    receipt.why_not_counted = "the experiment is paused while an arm's safety score is renewed";
  } else if (!store::find_service(sql, experiment.id, event.user_id)) {
    receipt.why_not_counted = "the experiment has not assigned this user an arm yet";
  } else if (store::insert_event(sql, experiment.id, event)) {
    return receipt;
  }

  const std::optional<store::UserEvent> earlier = store::find_event(sql, experiment.id, event.id);
  if (!earlier) return receipt;
  if (*earlier != event) {
    fail(ErrorKind::Invalid, "the event '{}' was reported with other content; give each its own id",
         excerpt(event.id));
  }
  return {.is_duplicate = true};
}

}  // namespace paddock::experiments
