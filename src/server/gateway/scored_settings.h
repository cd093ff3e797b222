#pragma once

#include <string_view>
#include <vector>

#include "domain/protocol/reply.h"

// A safety score holds only for the settings that it was made with, so under the gate an app may
// shorten a reply and change nothing else.
namespace paddock::gateway {

// `scored` has the submission's own settings. Adds its stopping words to the request's, caps the
// reply's length, keeps its trimming on, puts its sampling back and hides its thoughts, and returns
// the names of the parameters that it overruled: clients send those out of habit. Throws Invalid
// for what no client sends by habit, such as a raw prompt or a formatter.
std::vector<std::string_view> keep_as_scored(protocol::ReplyRequest& request,
                                             const protocol::ReplyRequest& scored);

// The judge sees only the candidate that the ranking chooses.
void drop_unscored_candidates(protocol::Reply& reply, int wanted);

}  // namespace paddock::gateway
