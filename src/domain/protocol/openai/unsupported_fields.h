#pragma once

#include "base/json/field_reader.h"
#include "domain/chat/generation_params.h"

namespace paddock::protocol {

// Complains of each field of OpenAI's, vLLM's or llama-server's that would change the answer and
// that Paddock does not honour. Clients send many of them by habit, at values that do nothing, and
// those pass. `params` are the request's.
void refuse_unsupported(FieldReader& fields, const chat::GenerationParams& params);

}  // namespace paddock::protocol
