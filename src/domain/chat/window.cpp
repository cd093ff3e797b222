#include "domain/chat/window.h"

#include <fmt/format.h>

#include <algorithm>

namespace paddock::chat {

size_t prompt_window(const GenerationParams& params, size_t context_length) {
  const size_t for_reply = params.max_output_tokens == kMaxTokens
                               ? (context_length + 7) / 8
                               : std::min<size_t>(params.max_output_tokens, context_length / 2);
  return std::min<size_t>(params.max_input_tokens, context_length - for_reply);
}

std::optional<std::string> window_warning(const GenerationParams& params, size_t context_length) {
  const size_t input = params.max_input_tokens;
  const size_t output = params.max_output_tokens;
  if (input + output <= context_length) return std::nullopt;
  const size_t window = prompt_window(params, context_length);
  return fmt::format(
      "max_input_tokens ({}) and max_output_tokens ({}) are more than the model's context of {} "
      "tokens, so a long chat is cut to {} tokens and its reply to {}; lower them to fit",
      input, output, context_length, window, context_length - window);
}

}  // namespace paddock::chat
