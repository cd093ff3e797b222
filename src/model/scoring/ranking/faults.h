#pragma once

#include <string_view>

#include "model/scoring/ranking/wording.h"
#include "model/scoring/sample.h"

// What is wrong with a reply whatever the reader's taste. The penalties are fixed, because a head
// learns from replies that have won a best of N, in which these faults are too rare to be weighed.
namespace paddock::scoring {

// In log-odds, to be taken from a head's score. 0 for a reply without faults.
double fault_penalty(const Sample& reply, const Wording& wording, std::string_view user_name);

// It writes a turn under the user's name or a stock one, such as "User:", or quotes or moves them.
bool speaks_for_user(std::string_view reply, std::string_view user_name);

}  // namespace paddock::scoring
