#include "cli/files/submission_file.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/formats/document.h"
#include "base/formats/loose_json.h"
#include "base/formats/user_file.h"
#include "base/strings.h"
#include "domain/submission/card.h"
#include "domain/submission/fields.h"

namespace paddock::cli {
namespace {

constexpr uint64_t kMaxFile = uint64_t{4} << 20U;

// The button under a card. What follows it on the page is the model's log.
constexpr std::string_view kEndOfCard = "Resubmit model";

constexpr auto kPresetFields =
    std::to_array<std::string_view>({"formatter", "reward_formatter", "preset"});
constexpr auto kOneWordFields = std::to_array<std::string_view>(
    {"base", "endpoint", "formatter", "profile", "revision", "skip", "tokenizer"});

bool is_text(std::string_view key) {
  return key == "model_name" || key == "model" || key == "revision" || key == "hf_auth_token" ||
         key == "stopping_words" || key.ends_with("_template");
}

// "name: value" at the start of a line, with the lines that continue it.
struct Entry {
  std::string name;
  std::string value;
  size_t line = 0;
};

std::optional<Entry> entry_at(std::string_view line, size_t number) {
  const size_t end = line.find(':');
  if (end == std::string_view::npos || line.find_first_of(" \t-") == 0) return std::nullopt;
  std::string name = field_name(line.substr(0, end));
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    return std::nullopt;
  }
  std::string_view value = line.substr(end + 1);
  if (value.starts_with("//")) return std::nullopt;  // the page's address
  if (value.starts_with("\u00A0")) value.remove_prefix(2);
  return Entry{std::move(name), " " + std::string(value), number};
}

// Above a card, "Note: ours" is a title and "Model Repo: org/name" is a field.
bool is_title(std::string_view line, const Entry& entry) {
  constexpr auto kStarts =
      std::to_array<std::string_view>({"model_", "reward_", "submission_", "developer_",
                                       "generation_", "hf_", "hardware_", "fix_"});
  const auto starts_name = [&](std::string_view start) { return entry.name.starts_with(start); };
  return !line.starts_with(entry.name) && !std::ranges::contains(kOneWordFields, entry.name) &&
         std::ranges::none_of(kStarts, starts_name);
}

bool opens_python_dict(std::string_view text) {
  return text.starts_with('{') && trim(text.substr(1)).starts_with('\'');
}

// YAML would take the same lines, and read '\n' in them as a backslash and a letter.
bool is_card(std::span<const std::string_view> lines) {
  return std::ranges::any_of(lines, [](std::string_view line) {
    const std::optional<Entry> entry = entry_at(trim(line), 0);
    return entry && (entry->name == "submission_id" || opens_python_dict(trim(entry->value)));
  });
}

std::vector<Entry> card_entries(std::span<const std::string_view> lines, std::string_view source) {
  std::vector<Entry> entries;
  size_t margin = 0;
  for (size_t number = 1; number <= lines.size(); ++number) {
    std::string_view line = lines[number - 1];
    if (!entries.empty() && trim(line).starts_with(kEndOfCard)) break;
    const size_t indent = std::min(line.find_first_not_of(" \t"), line.size());
    if (entries.empty()) margin = indent;
    line.remove_prefix(std::min(margin, indent));
    std::optional<Entry> entry = entry_at(line, number);
    if (entry && !(entries.empty() && is_title(line, *entry))) {
      entries.push_back(*std::move(entry));
    } else if (entries.empty() || line.starts_with('#')) {
      continue;  // the page's title, or a comment
    } else if (line.empty() || std::string_view(" \t-'\"{}[]").contains(line.front())) {
      entries.back().value.append("\n").append(line);
    } else {
      fail(ErrorKind::Invalid, "{}, line {}: expected 'name: value', not '{}'", source, number,
           excerpt(line));
    }
  }
  return entries;
}

Json card_value(const Entry& entry, std::string_view source) {
  const std::string_view value = trim(entry.value);
  try {
    Json literal = parse_loose_json(value, "the value", Nan::Refuse);
    if (!literal.is_number() || !is_text(entry.name)) return literal;
  } catch (const Error& error) {
    if (opens_python_dict(value)) {
      fail(ErrorKind::Invalid,
           "{}, line {}: the value of {} is cut short, or lacks a quote, comma or bracket; paste "
           "it again ({})",
           source, entry.line, entry.name, error.what());
    }
  }
  // A page does not quote a name, whatever is in it.
  const bool is_one_line = !value.contains('\n') && !trim(split(entry.value, '\n')[0]).empty();
  if (is_one_line && (entry.name.ends_with("_name") || entry.name.ends_with("_reason")))
    return value;

  const std::string yaml = entry.name + ":" + entry.value;
  try {
    return parse_document(yaml, source, is_text).at(entry.name);
  } catch (const Error&) {
    // The blank lines make the error's line number true. They are too slow to read for every field.
    return parse_document(std::string(entry.line - 1, '\n') + yaml, source, is_text).at(entry.name);
  }
}

Json parse_card(std::span<const std::string_view> lines, std::string_view source) {
  constexpr size_t kMaxFields = 200;
  Json card = Json::object();
  for (const Entry& entry : card_entries(lines, source)) {
    if (card.contains(entry.name) || card.size() == kMaxFields) {
      fail(ErrorKind::Invalid, "{}, line {}: {} is one field too many; keep one card in a file",
           source, entry.line, entry.name);
    }
    card[entry.name] = card_value(entry, source);
  }
  // The server knows a card by its id. Part of a card has results all the same.
  const bool has_results = card.contains("developer_uid") || card.contains("model_architecture") ||
                           card.contains("win_ratio");
  if (has_results && !card.contains("submission_id")) {
    for (const std::string& name : submission::result_fields()) card.erase(name);
  }
  return card;
}

void lower_case(Json& value) {
  if (value.is_string()) value = to_lower(trim(value.get<std::string>()));
  if (value.is_array()) std::ranges::for_each(value, lower_case);
}

// A spreadsheet or a form quotes numbers and truths too.
void unquote(Json& value) {
  if (!value.is_string()) return;
  const std::string word = to_lower(trim(value.get<std::string>()));
  if (word == "true" || word == "false") value = word == "true";
  if (const std::optional<double> number = parse_typed_number(word)) value = *number;
}

// Gives a field's value the one spelling that the server takes. What is unclear stays, for the
// server to complain of.
void respell_values(Json& fields) {
  for (auto& [name, value] : fields.get_ref<Json::object_t&>()) {
    const FieldInfo* field = submission::find_field(name);
    if (field != nullptr && field->type == FieldType::Object) continue;  // its names are not ours
    if (value.is_object()) {
      respell_values(value);
    } else if (field == nullptr) {
      if (std::ranges::contains(kPresetFields, name)) lower_case(value);
    } else if (!field->choices.empty()) {
      lower_case(value);
    } else if (field->type == FieldType::Integer) {
      if (!dump_json(value).contains('.')) unquote(value);  // as a count, 1.000 may be a thousand
    } else if (field->type == FieldType::Number || field->type == FieldType::Boolean) {
      unquote(value);
    }
  }
}

Json parse_any(std::string_view text, std::string_view source) {
  const std::vector<std::string_view> lines = split(without_fence(text), '\n');
  const bool is_bracketed = after_remarks(text).starts_with('{');
  if (is_bracketed || !is_card(lines)) return parse_document(text, source, is_text);
  return parse_card(lines, source);
}

}  // namespace

Json read_submission_file(const Path& path) {
  return parse_submission(read_user_text(path, kMaxFile), name_of_input(path));
}

Json parse_submission(std::string_view text, std::string_view source) {
  Json fields = parse_any(text, source);
  if (fields.is_array() && fields.size() > 1 && fields[0].is_object()) {
    fail(ErrorKind::Invalid, "{} holds {} submissions; keep one in a file", source, fields.size());
  }
  if (!fields.is_object()) {
    fail(ErrorKind::Invalid,
         "{} has no fields; it should be JSON, YAML or a model card, with a line such as "
         "'model_repo: org/name'",
         source);
  }
  respell_fields(fields, source);
  respell_values(fields);
  return fields;
}

}  // namespace paddock::cli
