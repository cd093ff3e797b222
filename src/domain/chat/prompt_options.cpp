#include "domain/chat/prompt_options.h"

#include <array>

#include "base/error.h"
#include "base/json/json_values.h"

namespace paddock::chat {

bool PromptOptions::wants_thinking() const {
  const Json kwargs = template_kwargs.json();
  for (const char* name : {"enable_thinking", "thinking"}) {
    if (const Json& given = member(kwargs, name); given.is_boolean()) return given;
  }
  const Json& budget = member(kwargs, "thinking_budget");
  return budget.is_number() && budget != 0;
}

void check_template_kwargs(const std::string& object) {
  constexpr auto kReserved = std::to_array<std::string_view>(
      {"messages", "add_generation_prompt", "continue_final_message", "chat_template", "bos_token",
       "eos_token"});
  const Json kwargs = Json::parse(object);
  for (const std::string_view name : kReserved) {
    if (kwargs.contains(name)) fail(ErrorKind::Invalid, "may not set {}; leave it out", name);
  }
  // To a template, the text "false" is true.
  const Json& thinks = member(kwargs, "enable_thinking");
  if (!thinks.is_null() && !thinks.is_boolean()) {
    fail(ErrorKind::Invalid, "enable_thinking must be true or false, without quotes");
  }
}

}  // namespace paddock::chat
