#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "worker/generation/generator.h"

namespace paddock::worker {

// A score for each text as the answer to a request; higher is better.
using Reward = std::function<std::vector<double>(const protocol::ReplyRequest& request,
                                                 std::span<const std::string> texts)>;

// Starts the whole answer to a request. Where best_of exceeds n, the candidates are ranked by
// `reward`, or without one by mean log-probability; a blank one never beats one with text.
std::unique_ptr<Generation> start_best_of(Generator& generator, Reward reward,
                                          protocol::ReplyRequest request, scoring::HungUp hung_up);

}  // namespace paddock::worker
