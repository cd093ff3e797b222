#include "domain/chat/formatter.h"

#include <array>
#include <utility>

namespace paddock::chat {
namespace {

constexpr size_t kMaxTemplate = 16384;

Formatter pygmalion() {
  return {
      .kind = Formatter::Kind::Templates,
      .memory_template = "{bot_name}'s Persona: {memory}\n####\n",
      .prompt_template = "{prompt}\n<START>\n",
      .bot_template = "{bot_name}: {message}\n",
      .user_template = "{user_name}: {message}\n",
      .response_template = "{bot_name}:",
  };
}

Formatter vicuna() {
  Formatter formatter = pygmalion();
  formatter.memory_template = "### Instruction:\n{memory}\n";
  formatter.prompt_template = "### Input:\n{prompt}\n";
  formatter.response_template = "### Response:\n{bot_name}:";
  return formatter;
}

Formatter chatml() {
  return {
      .kind = Formatter::Kind::Templates,
      .memory_template = "<|im_start|>system\n{memory}<|im_end|>\n",
      .prompt_template = "<|im_start|>user\n{prompt}<|im_end|>\n",
      .bot_template = "<|im_start|>assistant\n{bot_name}: {message}<|im_end|>\n",
      .user_template = "<|im_start|>user\n{user_name}: {message}<|im_end|>\n",
      .response_template = "<|im_start|>assistant\n{bot_name}:",
  };
}

Formatter model() { return {.kind = Formatter::Kind::Model}; }

constexpr std::array<std::pair<std::string_view, Formatter (*)()>, 4> kPresets{
    {{"pygmalion", pygmalion}, {"vicuna", vicuna}, {"chatml", chatml}, {"model", model}}};

}  // namespace

std::span<const std::string> preset_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    all.reserve(kPresets.size());
    for (const auto& [name, make] : kPresets) all.emplace_back(name);
    return all;
  }();
  return names;
}

std::optional<Formatter> find_preset(std::string_view name) {
  for (const auto& [known, make] : kPresets) {
    if (known != name) continue;
    Formatter formatter = make();
    formatter.preset = name;
    formatter.truncate_in_steps = true;
    return formatter;
  }
  return std::nullopt;
}

Formatter own_templates() { return pygmalion(); }

Formatter resolve(const Formatter& formatter, bool has_chat_template) {
  if (formatter.kind == Formatter::Kind::Default) {
    return *find_preset(has_chat_template ? "model" : "pygmalion");
  }
  if (formatter.kind == Formatter::Kind::Model && !has_chat_template) {
    fail(ErrorKind::Invalid,
         "the formatter 'model' needs a chat template, and this model has none; choose pygmalion, "
         "vicuna or chatml, or give your own templates");
  }
  return formatter;
}

std::vector<std::string> default_stopping_words(const Formatter& formatter) {
  if (formatter.kind == Formatter::Kind::Model) return {};
  return {"\n"};
}

void validate(const Formatter& formatter, Problems& problems, std::string_view path) {
  const auto check = [&](std::string_view name, const std::string& text) {
    if (text.size() <= kMaxTemplate) return;
    problems.add(fmt::format("{}{}", path, name),
                 fmt::format("may have at most {} bytes, not {}", kMaxTemplate, text.size()));
  };
  check("memory_template", formatter.memory_template);
  check("prompt_template", formatter.prompt_template);
  check("bot_template", formatter.bot_template);
  check("user_template", formatter.user_template);
  check("response_template", formatter.response_template);
}

}  // namespace paddock::chat
