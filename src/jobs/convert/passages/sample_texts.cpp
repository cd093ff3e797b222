#include "jobs/convert/passages/sample_texts.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace paddock::convert {

size_t TokenBudget::tokens_for(uint64_t parameters) const {
  const auto affordable = static_cast<size_t>(multiplications / static_cast<double>(parameters));
  return std::clamp(affordable, min, max);
}

SampleWriter::SampleWriter(const text::Tokenizer& tokenizer, const Path& folder,
                           const weights::Architecture& architecture)
    : tokenizer_(tokenizer), architecture_(architecture) {
  if (const auto source = text::find_chat_template(folder)) chat_template_.emplace(*source, folder);
}

Texts SampleWriter::write(std::span<const Passage> passages, size_t tokens) const {
  const size_t context = architecture_.context_length;
  Texts texts;
  for (size_t index = 0; index < passages.size() && tokens > 0; ++index) {
    std::vector<Token> text = encode(passages[index], index % 2 == 0);
    std::erase_if(text, [&](Token token) { return token >= architecture_.vocabulary_size; });
    text.resize(std::min({text.size(), tokens, context}));
    tokens -= text.size();
    if (!text.empty()) texts.push_back(std::move(text));
  }
  if (texts.empty()) {
    fail(ErrorKind::Invalid,
         "the tokenizer turns ordinary text into no token that the model has; check that the two "
         "belong together");
  }
  return texts;
}

std::vector<Token> SampleWriter::encode(const Passage& passage, bool as_chat) const {
  if (!architecture_.is_decoder) {
    return tokenizer_.encode_pair(passage.opening, passage.answer, architecture_.context_length)
        .tokens;
  }
  if (as_chat && chat_template_) {
    const std::vector<chat::Message> messages{{chat::Role::User, std::string(passage.opening)},
                                              {chat::Role::Assistant, std::string(passage.answer)}};
    try {
      return tokenizer_.encode_prompt(chat_template_->render(messages, false));
    } catch (const Error& error) {
      // The model may still be served with another formatter.
      log::debug("reading plain text, because the chat template failed: {}", error.what());
    }
  }
  return tokenizer_.encode_prompt(fmt::format("{} {}", passage.opening, passage.answer));
}

}  // namespace paddock::convert
