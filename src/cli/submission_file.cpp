#include "cli/submission_file.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "base/text_file.h"
#include "base/yaml.h"
#include "cli/python_literal.h"
#include "submission/card.h"

namespace paddock::cli {
namespace {

constexpr uint64_t kLongestFile = uint64_t{4} << 20U;

// The button under a card. What follows it on the page is the model's log.
constexpr std::string_view kEndOfCard = "Resubmit model";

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
  const size_t end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_");
  if (end == 0 || end == std::string_view::npos || line[end] != ':') return std::nullopt;
  std::string_view value = line.substr(end + 1);
  if (value.starts_with("//")) return std::nullopt;  // the page's address
  if (value.starts_with("\u00A0")) value.remove_prefix(2);
  return Entry{std::string(line.substr(0, end)), " " + std::string(value), number};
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
    if (std::optional<Entry> entry = entry_at(line, number)) {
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
  if (const std::optional<Json> literal = parse_python_literal(value)) {
    if (!literal->is_number() || !is_text(entry.name)) return *literal;
  }
  if (opens_python_dict(value)) {
    fail(ErrorKind::Invalid,
         "{}, line {}: the value of {} is cut short, or lacks a quote, comma or bracket; paste it "
         "again",
         source, entry.line, entry.name);
  }
  // A page does not quote a name, whatever is in it.
  const bool is_one_line = !value.contains('\n') && !trim(split(entry.value, '\n')[0]).empty();
  if (is_one_line && (entry.name.ends_with("_name") || entry.name.ends_with("_reason")))
    return value;

  // The blank lines keep an error's line number true.
  const std::string yaml = std::string(entry.line - 1, '\n') + entry.name + ":" + entry.value;
  return parse_yaml(yaml, source, is_text).at(entry.name);
}

Json parse_card(std::span<const std::string_view> lines, std::string_view source) {
  constexpr size_t kMostFields = 200;
  Json card = Json::object();
  for (const Entry& entry : card_entries(lines, source)) {
    if (card.contains(entry.name) || card.size() == kMostFields) {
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

// What is inside a Markdown code block, with its lines where they were.
std::string_view without_fence(std::string_view text) {
  if (!text.starts_with("```") || !text.contains('\n')) return text;
  text.remove_prefix(text.find('\n'));
  return text.substr(0, text.rfind("\n```"));
}

Json parse_any(std::string_view text, std::string_view source) {
  if (trim(text).starts_with('{')) {
    try {
      return parse_json(text, source);
    } catch (const Error&) {
      if (std::optional<Json> literal = parse_python_literal(text)) return *std::move(literal);
      if (trim(trim(text).substr(1)).starts_with('"')) throw;
    }
  }
  const std::vector<std::string_view> lines = split(text, '\n');
  return is_card(lines) ? parse_card(lines, source) : parse_yaml(text, source, is_text);
}

}  // namespace

Json read_submission_file(const Path& path) {
  const bool is_piped = path == "-";
  return parse_submission(read_text_file(is_piped ? "/dev/stdin" : path, kLongestFile),
                          is_piped ? "standard input" : path.string());
}

Json parse_submission(std::string_view text, std::string_view source) {
  Json fields = parse_any(without_fence(text), source);
  if (!fields.is_object()) {
    fail(ErrorKind::Invalid,
         "{} has no fields; it should be JSON, YAML or a model card, with a line such as "
         "'model_repo: org/name'",
         source);
  }
  return fields;
}

}  // namespace paddock::cli
