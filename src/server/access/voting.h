#pragma once

#include <optional>
#include <string>

#include "server/access/caller.h"
#include "server/store/votes/experiments.h"

// What keeps a caller from rigging a battle or an experiment. A refusal is Denied.
namespace paddock::access {

// True for an app's or an admin's key. Any other caller counts as one voter.
bool speaks_for_users(const Caller& caller);

// The user_id under which the caller votes. Only an app or an admin may claim to be another.
std::string voter_for(const Caller& caller, const std::optional<std::string>& claimed);

void require_may_name_judge(const Caller& caller);
void require_may_choose_models(const Caller& caller);

// Whether the caller may add users or events to an experiment. A developer must own all of its
// arms, or they could decide it against another owner's model.
bool may_feed(store::Sql& sql, const Caller& caller, const store::Experiment& experiment);
void require_may_feed(store::Sql& sql, const Caller& caller, const store::Experiment& experiment);

}  // namespace paddock::access
