#include "cli/flags/field_flags.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "domain/chat/formatter.h"
#include "domain/chat/generation_params.h"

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

Json read_stopping_words(const Json& typed) {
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
  if (set == Set::Submission) add_model_flags();
  add_generation_flags();
  if (set == Set::Submission) {
    add_formatter_flags();
    add_endpoint_flags();
  }
}

void FieldFlags::begin_group(std::string group, std::string heading) {
  group_ = std::move(group);
  heading_ = std::move(heading);
}

template <typename Type>
void FieldFlags::add(const std::string& field, std::string_view value_name, std::string_view help,
                     Reader read) {
  Flag& flag = flags_.emplace_back(group_, field, Type(), read);
  std::string name = group_ == "endpoint" ? "endpoint_" + field : field;
  std::ranges::replace(name, '_', '-');
  arguments_.push_back({
      .names = std::is_same_v<Type, Switch> ? fmt::format("--{0},!--no-{0}", name) : "--" + name,
      .target = &std::get<Type>(flag.value),
      .help = std::string(help),
      .value_name = std::string(value_name),
      .heading = heading_,
  });
}

void FieldFlags::add_model_flags() {
  begin_group("", "Model");
  add<Text>("revision", "R", "A branch, tag or commit");
  add<Text>("model_name", "NAME", "The name to display");
  add<Text>("profile", "q4|q8|f16", "How finely to quantize (default q4)");
  add<Text>("base", "MODEL", "The model to merge a LoRA adapter into, if not the one it names");
  add<Switch>("fix_mistral_regex", "", "Give a Mistral tokenizer Tekken's split pattern");
  add<Text>("reward_model", "MODEL", "What ranks the candidates: a model, logprob or default");
  add<Text>("reward_formatter", "F", "How the reward model sees a chat", read_formatter);
  add<Text>("hardware_profile", "NAME", "What its workers run on, in a cluster");
  add<Text>("hf_auth_token", "TOKEN", "For a private model; - reads it from stdin", read_secret);
  add<Texts>("skip", "STAGE,...", "Stages to leave out: quality, safety, profile",
             read_comma_lists);
}

void FieldFlags::add_generation_flags() {
  // Where flags override a submission's values, the built-in defaults are beside the point.
  const bool shows_defaults = !flags_.empty();
  const auto help = [&](std::string_view words, auto preset) {
    return shows_defaults ? fmt::format("{} (default {})", words, preset) : std::string(words);
  };
  const chat::GenerationParams preset;
  begin_group("generation_params", "Generation");
  add<Whole>("best_of", "N", help("Candidates to choose each reply from, 1 to 64", preset.best_of));
  add<Real>("temperature", "X", help("0 is greedy", preset.temperature));
  add<Real>("top_p", "X", help("Keep the likeliest tokens up to this share", preset.top_p));
  add<Real>("min_p", "X", help("Drop tokens below this share of the likeliest", preset.min_p));
  add<Whole>("top_k", "N", help("Keep this many tokens; 0 keeps all", preset.top_k));
  add<Real>("presence_penalty", "X", help("From -2 to 2", preset.presence_penalty));
  add<Real>("frequency_penalty", "X", help("From -2 to 2", preset.frequency_penalty));
  add<Real>("repetition_penalty", "X", help("1 is off", preset.repetition_penalty));
  add<Texts>("stopping_words", "WORD", "Ends a reply; give it once for each word, or '' for none",
             read_stopping_words);
  add<Whole>("max_input_tokens", "N", help("A chat is cut to fit this", preset.max_input_tokens));
  add<Whole>("max_output_tokens", "N", help("The longest reply", preset.max_output_tokens));
}

void FieldFlags::add_formatter_flags() {
  const std::string heading = "Formatter (\\n is a newline)";
  begin_group("", heading);
  add<Text>("formatter", "F", "model, chatml, pygmalion, vicuna or a JSON object", read_formatter);
  arguments_.back().suggest = [] { return std::ranges::to<std::vector>(chat::preset_names()); };
  begin_group("formatter", heading);
  add<Text>("memory_template", "T", "Holds {memory}", read_escaped);
  add<Text>("prompt_template", "T", "Holds {prompt}", read_escaped);
  add<Text>("bot_template", "T", "Holds {message}, and perhaps {bot_name}", read_escaped);
  add<Text>("user_template", "T", "Holds {message}, and perhaps {user_name}", read_escaped);
  add<Text>("response_template", "T", "What the reply continues", read_escaped);
  add<Switch>("truncate_by_message", "", "Drop old messages whole");
  add<Switch>("truncate_in_steps", "", "Drop several at a time, to keep the prefix cache hitting");
}

void FieldFlags::add_endpoint_flags() {
  begin_group("endpoint", "An OpenAI-compatible server in place of MODEL");
  add<Text>("url", "URL", "Such as http://host:8000/v1");
  add<Text>("model", "NAME", "The name that it knows the model by");
  add<Text>("api_key_env", "VAR", "The variable, on Paddock's server, that holds its key");
  add<Text>("tokenizer", "MODEL", "A model with the same tokenizer, for exact truncation");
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
