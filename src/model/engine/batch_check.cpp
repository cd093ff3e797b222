#include "model/engine/batch_check.h"

#include <algorithm>

#include "base/error.h"

namespace paddock::engine {

void check_tokens(const weights::Architecture& architecture, std::span<const Token> tokens) {
  for (const Token token : tokens) {
    if (token >= 0 && token < architecture.vocabulary_size) continue;
    fail(ErrorKind::Invalid, "the token id {} is outside the model's vocabulary of 0 to {}", token,
         architecture.vocabulary_size - 1);
  }
}

void check_batch(const Decoder& decoder, const weights::Architecture& architecture,
                 std::span<const Extension> batch, Output output) {
  if (output == Output::Logits && !architecture.labels.empty()) {
    fail(ErrorKind::Invalid,
         "this model is a classifier and cannot generate text. Use it as a reward model");
  }
  for (const Extension& extension : batch) {
    check_tokens(architecture, extension.tokens);
    const size_t total = decoder.length(extension.sequence) + extension.tokens.size();
    if (total > decoder.context_length()) {
      fail(ErrorKind::Invalid, "{} tokens do not fit in the model's context of {}. Send fewer",
           total, decoder.context_length());
    }
    if (extension.outputs > extension.tokens.size() ||
        std::ranges::count(batch, extension.sequence, &Extension::sequence) > 1) {
      fail(ErrorKind::Internal, "a batch repeats a sequence or wants more outputs than tokens");
    }
  }
}

void check_free_pages(const Capacity& capacity, size_t needed) {
  if (needed <= capacity.free_pages) return;
  fail(ErrorKind::Busy,
       "the KV cache has {} of its {} pages free, and {} are needed. Try again, or raise "
       "--kv-memory",
       capacity.free_pages, capacity.total_pages, needed);
}

}  // namespace paddock::engine
