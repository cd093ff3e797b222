#pragma once

#include <string>

#include "base/json/object_text.h"

namespace paddock::chat {

inline constexpr size_t kMaxTemplateKwargs = 16384;  // in bytes, as JSON

// What shapes a prompt beside its conversation and its formatter.
struct PromptOptions {
  ObjectText template_kwargs;        // more variables for the model's own chat template
  bool continues_last_turn = false;  // the last message is the bot's, and the reply goes on with it

  // Whether the variables switch thinking on, under any of the names that templates use.
  bool wants_thinking() const;

  bool operator==(const PromptOptions&) const = default;
};

// Takes the JSON of an object. Throws Invalid if it names a variable that is not the caller's.
void check_template_kwargs(const std::string& object);

}  // namespace paddock::chat
