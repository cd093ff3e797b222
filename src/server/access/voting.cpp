#include "server/access/voting.h"

#include <algorithm>

#include "base/error.h"
#include "server/store/models/submissions.h"

namespace paddock::access {

bool speaks_for_users(const Caller& caller) {
  return caller.role == Role::Admin || caller.role == Role::App;
}

std::string voter_for(const Caller& caller, const std::optional<std::string>& claimed) {
  if (caller.voter_id) return *caller.voter_id;
  // Otherwise a submitter could pose as many voters, and vote rivals into retirement.
  if (caller.role == Role::Developer && claimed && claimed != caller.owner) {
    fail(ErrorKind::Denied,
         "a developer's key votes as its owner, {}; leave user_id out, or use an app's key",
         caller.owner);
  }
  return claimed.value_or(caller.owner);
}

void require_may_name_judge(const Caller& caller) {
  if (caller.role != Role::Admin) {
    fail(ErrorKind::Denied, "only an admin's key may have a judge vote");
  }
}

void require_may_choose_models(const Caller& caller) {
  if (caller.voter_id) fail(ErrorKind::Denied, "an invited voter cannot choose the models");
}

bool may_feed(store::Sql& sql, const Caller& caller, const store::Experiment& experiment) {
  const auto is_own = [&](const store::Arm& arm) {
    return store::find_submission(sql, arm.submission_id).value().owner.name == caller.owner;
  };
  return caller.role != Role::Developer || std::ranges::all_of(experiment.arms, is_own);
}

void require_may_feed(store::Sql& sql, const Caller& caller, const store::Experiment& experiment) {
  if (may_feed(sql, caller, experiment)) return;
  fail(ErrorKind::Denied, "an arm of the experiment {} belongs to someone else; use an app's key",
       experiment.id);
}

}  // namespace paddock::access
