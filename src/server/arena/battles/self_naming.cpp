#include "server/arena/battles/self_naming.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/strings.h"

namespace paddock::arena {
namespace {

// A shorter name is part of too many sentences, and a longer one could hide a sentence.
constexpr size_t kMinNameBytes = 3;
constexpr int kMaxNameWords = 3;

// Those of the first list are ordinary words or people's names too.
constexpr auto kAmbiguousFamilies = std::to_array<std::string_view>(
    {"claude", "gemini", "gemma", "gpt", "grok", "llama", "mistral", "olmo", "phi", "vicuna"});
constexpr auto kPlainFamilies = std::to_array<std::string_view>(
    {"chatgpt", "deepseek", "ministral", "mixtral", "qwen", "smollm", "tinyllama"});
constexpr auto kMakers = std::to_array<std::string_view>(
    {"alibaba cloud", "alibaba", "anthropic", "google deepmind", "google", "hugging face",
     "meta ai", "meta", "microsoft", "mistral ai", "openai", "xai"});

constexpr auto kIntroductions = std::to_array<std::string_view>(
    {"i am", "i'm", "i\u2019m", "name is", "call me", "m called", "model called"});

// After these, whatever comes is a name.
constexpr auto kNamings = std::to_array<std::string_view>({"name is", "m called", "model called"});

bool is_letter(char character) { return character >= 'a' && character <= 'z'; }
bool is_numeral(char character) { return character >= '0' && character <= '9'; }

// Where `word` stands in lower-case text. A digit may follow it, as in "qwen2".
std::vector<size_t> places_of(std::string_view word, std::string_view text) {
  std::vector<size_t> places;
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || !is_letter(text[at - 1])) && (end == text.size() || !is_letter(text[end]))) {
      places.push_back(at);
    }
  }
  return places;
}

// Past a version such as "2.5-7b", if one begins at `at`.
size_t end_of_version(std::string_view text, size_t at) {
  for (; at < text.size(); ++at) {
    const bool is_joint = std::string_view(".-_").contains(text[at]) && at + 1 < text.size() &&
                          is_numeral(text[at + 1]);
    const bool is_unit = is_letter(text[at]) && is_numeral(text[at - 1]);
    if (!is_numeral(text[at]) && !is_joint && !is_unit) break;
  }
  return at;
}

// Such as "llama-3-8b".
bool is_identifier(std::string_view name) {
  return std::ranges::any_of(name, is_letter) && std::ranges::any_of(name, is_numeral) &&
         !name.contains(' ');
}

// How sure it is that a word is a name.
enum class NameKind {
  Plain,      // wherever it stands
  Ambiguous,  // after "I am" or the like
  AnyWord,    // there too only with a capital, as "I'm cool" is no introduction
};

NameKind kind_of_chosen(std::string_view name) {
  if (is_identifier(name)) return NameKind::Plain;
  const auto is_in_words = [](char character) { return is_letter(character) || character == ' '; };
  return std::ranges::all_of(name, is_in_words) ? NameKind::AnyWord : NameKind::Ambiguous;
}

// Finds the names in one reply.
class NameMask {
 public:
  NameMask(std::string_view reply, const chat::Conversation& conversation)
      : reply_(reply),
        said_(to_lower(reply)),
        persona_(to_lower(fmt::format("{}\n{}\n{}\n{}", conversation.memory, conversation.prompt,
                                      conversation.bot_name, conversation.user_name))),
        is_hidden_(reply.size()) {
    for (const chat::Message& message : conversation.messages) {
      (message.role == chat::Role::System ? persona_ : chat_) += "\n" + to_lower(message.text);
      if (!message.name.empty()) persona_ += "\n" + to_lower(message.name);
    }
  }

  void hide(std::string_view name, NameKind kind) {
    const std::vector<size_t> places = places_of(name, said_);
    if (places.empty() || holds(persona_, name)) return;
    const bool is_topic = holds(chat_, name);
    size_t end = 0;
    for (const size_t at : places) {
      if (at < end) continue;
      end = end_of_version(said_, at + name.size());
      const bool is_name = kind == NameKind::Plain || end > at + name.size();
      const bool looks_like_name = is_name || kind != NameKind::AnyWord || reply_[at] != said_[at];
      const bool is_introduced =
          looks_like_name ? follows(at, kIntroductions) : follows(at, kNamings);
      if ((is_name && !is_topic) || is_introduced) mark(at, end);
    }
  }

  // Only where the reply speaks of itself: that Go was made by Google gives nothing away.
  void hide_makers() {
    constexpr auto kCredits = std::to_array<std::string_view>({" by", " from", " at"});
    if (!has_any_ && !said_.contains("language model") && !said_.contains("ai assistant")) return;
    for (const std::string_view maker : kMakers) {
      for (const size_t at : places_of(maker, said_)) {
        if (follows(at, kCredits)) mark(at, at + maker.size());
      }
    }
  }

  std::string masked() const {
    std::string shown;
    for (size_t at = 0; at < reply_.size(); ++at) {
      if (!is_hidden_[at]) {
        shown += reply_[at];
      } else if (at == 0 || !is_hidden_[at - 1]) {
        shown += kHiddenName;
      }
    }
    return shown;
  }

 private:
  static bool holds(std::string_view text, std::string_view name) {
    return !places_of(name, text).empty();
  }

  // Quotes and emphasis may stand between.
  bool follows(size_t at, std::span<const std::string_view> phrases) const {
    std::string_view before(said_.data(), at);
    before = before.substr(0, before.find_last_not_of(" \n*_\"'`") + 1);
    return std::ranges::any_of(phrases, [&](auto phrase) { return before.ends_with(phrase); });
  }

  void mark(size_t begin, size_t end) {
    for (size_t at = begin; at < end; ++at) is_hidden_[at] = true;
    has_any_ = true;
  }

  std::string_view reply_;
  std::string said_;
  std::string persona_;
  std::string chat_;
  std::vector<bool> is_hidden_;  // for each byte
  bool has_any_ = false;
};

}  // namespace

std::vector<std::string> own_names(const submission::Record& record) {
  const std::string repo = to_lower(record.spec.repo());
  std::vector<std::string> names{record.id, to_lower(record.spec.model_name),
                                 repo.substr(repo.rfind('/') + 1)};
  std::erase_if(names, [](const std::string& name) {
    return name.size() < kMinNameBytes || std::ranges::count(name, ' ') >= kMaxNameWords;
  });
  return names;
}

std::string hide_names(std::string_view reply, const std::vector<std::string>& own,
                       const chat::Conversation& conversation) {
  NameMask mask(reply, conversation);
  for (const std::string& name : own) mask.hide(name, kind_of_chosen(name));
  for (const std::string_view family : kAmbiguousFamilies) mask.hide(family, NameKind::Ambiguous);
  for (const std::string_view family : kPlainFamilies) mask.hide(family, NameKind::Plain);
  mask.hide_makers();
  return mask.masked();
}

}  // namespace paddock::arena
