#include "cli/flags/field_flags.h"

#include <fmt/ranges.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "domain/chat/fields.h"
#include "domain/submission/fields.h"

namespace paddock::cli {
namespace {

using Switch = std::optional<bool>;
using Whole = std::optional<int>;
using Real = std::optional<double>;
using Text = std::optional<std::string>;
using Texts = std::vector<std::string>;

// A shell hands '\n' over as two characters, and its user meant one.
Json read_escaped(const Json& typed) {
  constexpr std::string_view kLetters = "nrt\\";
  constexpr std::string_view kMeanings = "\n\r\t\\";
  const auto& text = typed.get_ref<const std::string&>();
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t escape = text[i] == '\\' ? kLetters.find(text[i + 1]) : std::string::npos;
    if (escape != std::string::npos) ++i;
    plain += escape == std::string::npos ? text[i] : kMeanings[escape];
  }
  return plain;
}

Json read_word_lists(const Json& typed) {
  Json words = Json::array();
  for (const Json& word : typed) {
    // Both "[1]" and "[END]" are words, not lists of them.
    const Json list = Json::parse(word.get<std::string>().substr(0, 1U << 15U), nullptr, false);
    if (list.is_array() && std::ranges::all_of(list, &Json::is_string)) {
      words.insert(words.end(), list.begin(), list.end());
    } else if (!word.get_ref<const std::string&>().empty()) {
      words.push_back(read_escaped(word));
    }
  }
  return words;
}

Json read_comma_lists(const Json& typed) {
  Json names = Json::array();
  for (const Json& list : typed) {
    for (const std::string_view name : split(list.get_ref<const std::string&>(), ',')) {
      if (!trim(name).empty()) names.push_back(trim(name));
    }
  }
  return names;
}

Json read_formatter(const Json& typed) {
  const auto& text = typed.get_ref<const std::string&>();
  return trim(text).starts_with('{') ? parse_json(text, "the formatter") : typed;
}

Json read_object(const Json& typed) {
  return parse_json(typed.get<std::string>(), "the flag's value");
}

// Other users of a machine can see a command line, but not its standard input.
Json read_secret(const Json& typed) {
  if (typed != "-") return typed;
  std::string line;
  std::getline(std::cin, line);
  return trim(line);
}

// Null for a flag that was not given.
template <typename Type>
Json as_typed(const std::optional<Type>& value) {
  return value ? Json(*value) : Json();
}
Json as_typed(const Texts& values) { return values.empty() ? Json() : Json(values); }

}  // namespace

FieldFlags::FieldFlags(Set set) {
  if (set == Set::Submission) {
    begin_group("", "Model");
    for (const submission::SpecField& field : submission::spec_fields()) {
      if (field.name != "model_repo") add(field, field.default_value());
    }
    add("reward_formatter", Text(), "F", "How the reward model sees a chat", read_formatter);
  }

  begin_group("generation_params", "Generation");
  for (const chat::ParamField& field : chat::param_fields()) {
    // Where flags override a submission's values, the built-in defaults are beside the point.
    add(field, set == Set::Submission ? field.default_value() : Json());
  }
  if (set == Set::Generation) return;

  begin_group("", "Formatter (\\n is a newline)");
  add("formatter", Text(), "F", "model, chatml, pygmalion, vicuna or a JSON object",
      read_formatter);
  arguments_.back().suggest = [] { return std::ranges::to<std::vector>(chat::preset_names()); };
  begin_group("formatter", heading_);
  for (const FieldInfo& field : chat::formatter_fields()) add(field);

  begin_group("endpoint", "An OpenAI-compatible server in place of MODEL");
  for (const FieldInfo& field : submission::endpoint_fields()) add(field);
}

void FieldFlags::begin_group(std::string group, std::string heading) {
  group_ = std::move(group);
  heading_ = std::move(heading);
}

void FieldFlags::add(const FieldInfo& field, const Json& preset) {
  if (field.input == FieldInput::Hidden) return;
  std::string help = field.help_with_range();
  if (preset.is_number()) help += fmt::format(" (default {})", preset.get<double>());
  const auto add_as = [&](Value value, std::string_view value_name, Reader read = nullptr) {
    add(field.name, std::move(value), std::string(value_name), help, read);
  };

  if (field.type == FieldType::Boolean) return add_as(Switch(), "");
  if (field.type == FieldType::Integer) return add_as(Whole(), "N");
  if (field.type == FieldType::Number) return add_as(Real(), "X");
  if (field.type == FieldType::Object) return add_as(Text(), "JSON", read_object);
  if (field.is_list() && field.choices.empty()) {
    help += "; give it once for each word, or '' for none";
    return add_as(Texts(), field.value_name, read_word_lists);
  }
  if (field.is_list()) {
    help += fmt::format(": {}", fmt::join(field.choices, ", "));
    return add_as(Texts(), field.value_name, read_comma_lists);
  }
  if (!field.choices.empty()) {
    if (preset.is_string()) help += fmt::format(" (default {})", preset.get<std::string>());
    return add_as(Text(), fmt::to_string(fmt::join(field.choices, "|")));
  }
  if (field.input == FieldInput::Secret) {
    help += "; - reads it from stdin";
    return add_as(Text(), field.value_name, read_secret);
  }
  add_as(Text(), field.value_name, field.input == FieldInput::Escaped ? read_escaped : nullptr);
}

void FieldFlags::add(std::string_view field, Value value, std::string value_name, std::string help,
                     Reader read) {
  Flag& flag = flags_.emplace_back(group_, std::string(field), std::move(value), read);
  std::string name = group_ == "endpoint" ? "endpoint_" + flag.field : flag.field;
  std::ranges::replace(name, '_', '-');
  const bool is_switch = std::holds_alternative<Switch>(flag.value);
  arguments_.push_back({
      .names = is_switch ? fmt::format("--{0},!--no-{0}", name) : "--" + name,
      .target = std::visit([](auto& held) { return Argument::Target(&held); }, flag.value),
      .help = std::move(help),
      .value_name = std::move(value_name),
      .heading = heading_,
  });
}

void FieldFlags::apply(Json& body) const {
  for (const Flag& flag : flags_) {
    const Json typed = std::visit([](const auto& value) { return as_typed(value); }, flag.value);
    if (typed.is_null()) continue;
    Json& holder = flag.group.empty() ? body : body[flag.group];
    if (holder.is_string() && flag.group == "formatter") holder = {{"preset", holder}};
    if (!holder.is_object()) holder = Json::object();
    holder[flag.field] = flag.read != nullptr ? flag.read(typed) : typed;
  }
}

}  // namespace paddock::cli
