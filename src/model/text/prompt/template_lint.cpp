#include "model/text/prompt/template_lint.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/strings.h"
#include "model/text/tokenizer/turn_end.h"

namespace paddock::text {
namespace {

using Warnings = std::vector<std::string>;

struct NamedTemplate {
  std::string_view name;
  std::string_view text;
  std::string_view placeholder;
  std::string_view content;
};

std::array<NamedTemplate, 5> templates_of(const chat::Formatter& formatter) {
  return {{{"memory_template", formatter.memory_template, "{memory}", "the persona"},
           {"prompt_template", formatter.prompt_template, "{prompt}", "the example prompt"},
           {"bot_template", formatter.bot_template, "{message}", "the bot's messages"},
           {"user_template", formatter.user_template, "{message}", "the user's messages"},
           {"response_template", formatter.response_template, "", ""}}};
}

// Each short stretch from `open` to `close` that has no space in it.
std::set<std::string_view> enclosed(std::string_view text, std::string_view open,
                                    std::string_view close) {
  constexpr size_t kMaxLength = 40;
  std::set<std::string_view> found;
  for (size_t at = text.find(open); at < text.size(); at = text.find(open, at + 1)) {
    const size_t end = text.substr(at, kMaxLength).find(close, open.size());
    if (end == std::string_view::npos) continue;
    const std::string_view stretch = text.substr(at, end + close.size());
    if (stretch.find_first_of(" \n\"") == std::string_view::npos) found.insert(stretch);
  }
  return found;
}

void check_placeholders(const NamedTemplate& each, Warnings& warnings) {
  if (!each.text.contains(each.placeholder)) {
    warnings.push_back(fmt::format("{} has no {}, so the model never sees {}", each.name,
                                   each.placeholder, each.content));
  }
  std::vector<std::string> known = {"{bot_name}", "{user_name}"};
  if (!each.placeholder.empty()) known.emplace_back(each.placeholder);
  for (const std::string_view used : enclosed(each.text, "{", "}")) {
    if (std::ranges::contains(known, used)) continue;
    warnings.push_back(fmt::format("{} has {}, which is not filled in there and stays as it is{}",
                                   each.name, used, did_you_mean(used, known)));
  }
}

void check_backslashes(std::string_view name, std::string_view text, Warnings& warnings) {
  if (!text.contains("\\n")) return;
  warnings.push_back(fmt::format(
      "{} has a backslash and an n where a newline may be meant; in YAML, use double quotes",
      name));
}

void check_markers(std::span<const std::string_view> texts, const Tokenizer& tokenizer,
                   Warnings& warnings) {
  constexpr std::array<std::string_view, 6> kCommonMarkers = {
      "<s>", "</s>", "[INST]", "[/INST]", "<start_of_turn>", "<end_of_turn>"};
  std::set<std::string_view> markers;
  for (const std::string_view text : texts) {
    markers.merge(enclosed(text, "<|", "|>"));
    for (const std::string_view marker : kCommonMarkers) {
      if (text.contains(marker)) markers.insert(marker);
    }
  }
  std::erase_if(markers, [&](std::string_view marker) {
    return tokenizer.encode(marker, Controls::Allowed).size() == 1;
  });
  if (markers.empty()) return;
  warnings.push_back(fmt::format(
      "the tokenizer has no token for {}, which the model will read as ordinary text; unless it "
      "was trained that way, use the formatter it was trained with",
      fmt::join(markers, ", ")));
}

// The model ends its turn as the turns before it ended, so what follows one of them must stop it.
void check_stopping(const PromptBuilder& model, const chat::Formatter& formatter,
                    std::span<const std::string> stopping_words, Warnings& warnings) {
  constexpr int kAmpleTokens = 1 << 16;
  const chat::Conversation sample = sample_conversation();
  const std::string prompt = model.build(sample, formatter, kAmpleTokens).text;
  const std::string& bot_said = sample.messages[1].text;
  const size_t start = prompt.find(bot_said);
  const size_t end = prompt.find(sample.messages[2].text, start);
  if (end == std::string::npos) {
    if (formatter.kind != chat::Formatter::Kind::Model) return;  // a placeholder is missing
    warnings.emplace_back(
        "the model's chat template leaves messages out; choose another formatter");
    return;
  }
  const std::string between = prompt.substr(start + bot_said.size(), end - start - bot_said.size());

  const Tokenizer& tokenizer = model.tokenizer();
  const std::vector<Token> tokens = tokenizer.encode(between, Controls::Allowed);
  const auto is_between = [&](const std::string& word) { return between.contains(word); };
  const std::vector<Token> ends = end_tokens_for(tokenizer, formatter);
  if (std::ranges::find_first_of(tokens, ends) != tokens.end()) return;
  if (std::ranges::any_of(stopping_words, is_between)) return;
  warnings.push_back(fmt::format(
      "the bot's turn ends with {:?}, which has no stopping word or end token in it, so replies "
      "may run on into the user's turn; add it to stopping_words",
      excerpt(between)));
}

}  // namespace

chat::Conversation sample_conversation() {
  return {.memory = "Mira keeps a lighthouse and loves storms.",
          .prompt = "Mira speaks in short, dry sentences.",
          .bot_name = "Mira",
          .user_name = "Sam",
          .messages = {{chat::Role::User, "Is anyone up there?"},
                       {chat::Role::Assistant, "Only me and the gulls."},
                       {chat::Role::User, "May I come up?"}}};
}

std::vector<std::string> lint_formatter(const chat::Formatter& formatter,
                                        std::span<const std::string> stopping_words,
                                        const PromptBuilder* model) {
  Warnings warnings;
  std::vector<std::string_view> texts(stopping_words.begin(), stopping_words.end());
  check_backslashes("stopping_words", fmt::format("{}", fmt::join(texts, " ")), warnings);
  if (formatter.kind == chat::Formatter::Kind::Templates) {
    for (const NamedTemplate& each : templates_of(formatter)) {
      check_placeholders(each, warnings);
      check_backslashes(each.name, each.text, warnings);
      texts.push_back(each.text);
    }
    if (formatter.response_template.ends_with(' ')) {
      warnings.emplace_back(
          "response_template ends with a space, which most tokenizers put at the start of the next "
          "word, so replies may begin oddly; remove it");
    }
  }
  if (model != nullptr) {
    check_markers(texts, model->tokenizer(), warnings);
    check_stopping(*model, formatter, stopping_words, warnings);
  }
  return warnings;
}

}  // namespace paddock::text
