#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "server/pipeline/pipeline.h"
#include "server/store/models/default_rewards.h"

// What `reward_model: default` means: the head that was last made the default, or else the server's
// setting. A submission takes it once, when it is accepted; see Reward::Kind::Default.
namespace paddock::pipeline {

std::optional<submission::Reward> adopted_reward(store::Sql& sql);

// Has a child read the head, and makes it the default. Throws Invalid, with its figures, unless it
// is a trained reward head that beat chance and every trivial rule on its held-out conversations.
// It must be an upload or on the hub, since a folder could change afterwards.
void adopt_reward(const Pipeline& pipeline, store::Database& database, submission::Reward reward,
                  const std::string& actor, Time now, const std::stop_token& stop);

void abandon_reward(store::Database& database, const std::string& actor, Time now);

}  // namespace paddock::pipeline
