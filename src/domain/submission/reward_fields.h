#pragma once

#include "base/json/field_reader.h"
#include "domain/submission/spec.h"

namespace paddock::submission {

// Reads reward_model and reward_upload as read_spec does, and notes their faults.
void read_reward(FieldReader& fields, Reward& reward);

}  // namespace paddock::submission
