#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "jobs/convert/passages/passages.h"
#include "model/text/prompt/chat_template.h"
#include "model/text/tokenizer/tokenizer.h"
#include "model/weights/config/architecture.h"

namespace paddock::convert {

using Texts = std::vector<std::vector<Token>>;

// How many tokens a model may read, so that the time taken hardly grows with its size. It counts
// work instead of seconds, which keeps artifacts the same on fast and slow machines.
struct TokenBudget {
  double multiplications;
  size_t min;
  size_t max;

  size_t tokens_for(uint64_t parameters) const;
};

// Turns passages into what one model would see in use.
class SampleWriter {
 public:
  // `folder` holds the tokenizer's files. The tokenizer and the architecture must outlive this.
  SampleWriter(const text::Tokenizer& tokenizer, const Path& folder,
               const weights::Architecture& architecture);

  // At most `tokens` in all. Where there is a chat template, every other passage is a chat.
  Texts write(std::span<const Passage> passages, size_t tokens) const;

 private:
  std::vector<Token> encode(const Passage& passage, bool as_chat) const;

  const text::Tokenizer& tokenizer_;
  const weights::Architecture& architecture_;
  std::optional<text::ChatTemplate> chat_template_;
};

}  // namespace paddock::convert
