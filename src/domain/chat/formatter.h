#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace paddock::chat {

// How a conversation becomes a prompt.
struct Formatter {
  enum class Kind {
    Default,    // not known until the model is: see `resolve`
    Model,      // the model's own chat template
    Templates,  // the five below
  };

  Kind kind = Kind::Default;
  std::string preset;  // the preset that this is, unchanged; else empty

  // Any may be blank or lack its placeholder, and any may use {bot_name} and {user_name}.
  std::string memory_template;    // {memory}
  std::string prompt_template;    // {prompt}
  std::string bot_template;       // {message}
  std::string user_template;      // {message}
  std::string response_template;  // what the reply continues

  // Otherwise the oldest message that stays may lose its start.
  bool truncate_by_message = true;

  // Drops old messages several at a time, so that most turns of a long chat begin as the turn
  // before did and find their prefix in the cache. On in every preset.
  bool truncate_in_steps = false;

  bool operator==(const Formatter&) const = default;
};

// pygmalion, vicuna, chatml and model.
std::span<const std::string> preset_names();
std::optional<Formatter> find_preset(std::string_view name);

// The formatter to fill with a submitter's own templates. Those not given stay pygmalion's.
Formatter own_templates();

// Never of kind Default: that becomes `model` where there is a chat template, else `pygmalion`.
// Throws Invalid for `model` without one.
Formatter resolve(const Formatter& formatter, bool has_chat_template);

// For a resolved formatter: none with `model`, else one newline.
std::vector<std::string> default_stopping_words(const Formatter& formatter);

// Notes each fault under `path` ("formatter.") plus the field's name.
void validate(const Formatter& formatter, Problems& problems, std::string_view path = "");

}  // namespace paddock::chat
