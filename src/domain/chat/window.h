#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "domain/chat/generation_params.h"

// How a prompt and its reply share a model's context.
namespace paddock::chat {

// The tokens that a chat is cut to. A reply may claim up to half the context, and one with no
// stated limit is left an eighth.
size_t prompt_window(const GenerationParams& params, size_t context_length);

// What becomes of the two limits if together they are more than the context. Else nothing.
std::optional<std::string> window_warning(const GenerationParams& params, size_t context_length);

}  // namespace paddock::chat
