#pragma once

#include <span>
#include <vector>

#include "base/token.h"
#include "model/vllm/server.h"

namespace paddock::vllm {

// A classifier's logits for each text. vLLM batches them with those of other calls, and reads a
// start that they share once. Throws as Server::post does.
std::vector<std::vector<float>> classify(Server& server, Server::Call call,
                                         std::span<const std::vector<Token>> texts);

}  // namespace paddock::vllm
