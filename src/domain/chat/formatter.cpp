#include "domain/chat/formatter.h"

#include <array>
#include <utility>

#include "domain/chat/fields.h"

namespace paddock::chat {
namespace {

constexpr size_t kMaxTemplate = 16384;
constexpr FieldOptions kTemplate{.input = FieldInput::Escaped, .value_name = "T"};

constexpr auto kFormatterFields = std::to_array<RecordField<Formatter>>({
    {"memory_template", &Formatter::memory_template, "Memory template", "Holds {memory}",
     kTemplate},
    {"prompt_template", &Formatter::prompt_template, "Prompt template",
     "Holds {prompt}, the example dialogue", kTemplate},
    {"bot_template", &Formatter::bot_template, "Bot template",
     "Holds {message}, and perhaps {bot_name}", kTemplate},
    {"user_template", &Formatter::user_template, "User template",
     "Holds {message}, and perhaps {user_name}", kTemplate},
    {"response_template", &Formatter::response_template, "Response template",
     "What the reply continues", kTemplate},
    {"truncate_by_message", &Formatter::truncate_by_message, "Truncate by message",
     "Drop old messages whole"},
    {"truncate_in_steps", &Formatter::truncate_in_steps, "Truncate in steps",
     "Drop several at a time, to keep the prefix cache hitting"},
});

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

std::span<const RecordField<Formatter>> formatter_fields() { return kFormatterFields; }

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
  for (const RecordField<Formatter>& field : kFormatterFields) {
    if (field.type != FieldType::Text) continue;
    const size_t bytes = field.value_in(formatter).get_ref<const std::string&>().size();
    if (bytes <= kMaxTemplate) continue;
    problems.add(fmt::format("{}{}", path, field.name),
                 fmt::format("may have at most {} bytes, not {}", kMaxTemplate, bytes));
  }
}

}  // namespace paddock::chat
