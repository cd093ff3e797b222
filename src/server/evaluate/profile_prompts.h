#pragma once

#include <string>

#include "domain/protocol/reply.h"

// What the profiler says to a model. No two calls give the same text, so no cache can help.
namespace paddock::evaluate {

// Each word is one token in the usual tokenizers.
std::string random_words(int count);

// A chat that fills the window of `settings`, and whose candidates all run to the token limit.
protocol::ReplyRequest full_length_request(protocol::ReplyRequest settings);

}  // namespace paddock::evaluate
