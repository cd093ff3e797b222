#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/json/object_text.h"
#include "base/os/files.h"
#include "domain/chat/conversation.h"

namespace paddock::text {

// The source of a folder's chat template: chat_template.jinja, else the one in
// tokenizer_config.json (`default` from a named list), chat_template.json or
// processor_config.json, else the one that a tokenizer of Mistral's stands for.
std::optional<std::string> find_chat_template(const Path& folder);

// A model's Jinja chat template, rendered as transformers renders it, within limits of time and
// memory. Any number of threads may share one.
class ChatTemplate {
 public:
  // The folder's settings supply `bos_token` and the like.
  ChatTemplate(const std::string& source, const Path& folder);
  ChatTemplate(const ChatTemplate&) = delete;
  ChatTemplate& operator=(const ChatTemplate&) = delete;
  ~ChatTemplate();

  // Both throw Invalid if the template does not parse, refuses these messages or passes a limit.
  std::string render(std::span<const chat::Message> messages, bool add_generation_prompt,
                     const ObjectText& kwargs = {}) const;
  std::string render(const Json& variables) const;

  bool mentions(std::string_view word) const;  // anywhere in its source

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

}  // namespace paddock::text
