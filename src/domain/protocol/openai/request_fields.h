#pragma once

#include <string_view>

#include "base/json/field_reader.h"
#include "domain/protocol/reply.h"

// The fields that OpenAI's requests share with ours. Each function notes its faults in the reader's
// Problems.
namespace paddock::protocol {

// n, seed, logit_bias, ignore_eos, include_reasoning, cache_prompt and stream.
void read_sampling_options(FieldReader& fields, ReplyRequest& request);

// Text or token ids, perhaps as the only entry of a list. It is required.
void read_raw_prompt(FieldReader& fields, std::string_view name, ReplyRequest& request);

void read_top_logprobs(FieldReader& fields, std::string_view name, ReplyRequest& request);

// Call once both n and best_of have been read.
void check_best_of(FieldReader& fields, const ReplyRequest& request);

}  // namespace paddock::protocol
