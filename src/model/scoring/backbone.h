#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/cpu/native_decoder.h"
#include "model/engine/encoder.h"
#include "model/scoring/turns.h"
#include "model/text/prompt/prompt_builder.h"

namespace paddock::scoring {

// Reads texts and gives, for each, the hidden state that a classifier's head judges. It reads a few
// hundred tokens in each of its turns, and between them gives way to other tenants. Only the holder
// of its `Turns` may call.
class Backbone {
 public:
  using State = std::vector<float>;

  virtual ~Backbone() = default;

  // No encoding may be empty.
  virtual std::vector<State> read(std::span<const text::Encoding> texts, Turns& turns) = 0;

  // For each text, the mean of all its tokens' states instead. None may be longer than a turn.
  virtual std::vector<State> read_means(std::span<const text::Encoding> texts, Turns& turns) = 0;

  // Each candidate as the next message of the conversation, in `max_tokens` together.
  virtual std::vector<State> read_replies(const text::PromptBuilder& builder,
                                          const chat::Conversation& conversation,
                                          const chat::Formatter& formatter,
                                          std::span<const std::string> candidates, int max_tokens,
                                          Turns& turns) = 0;
};

// The most tokens that a backbone reads in one turn.
inline constexpr size_t kTokensPerTurn = 512;

// And in one text.
inline constexpr size_t kMaxText = 8192;

// A decoder reads the conversation once for all candidates. An encoder reads it with each.
std::unique_ptr<Backbone> make_backbone(std::unique_ptr<engine::Decoder> decoder);
std::unique_ptr<Backbone> make_backbone(std::unique_ptr<engine::Encoder> encoder);

// Copies the weights, so `model` may go; `compute` must stay.
std::unique_ptr<Backbone> load_backbone(const weights::Model& model, backend::Compute& compute,
                                        cpu::KvType kv_type);

// Overlapping pieces of a text, each of which fits `max_tokens` in the tokenizer's frame.
std::vector<std::string_view> windows_of(std::string_view text, const text::Tokenizer& tokenizer,
                                         size_t max_tokens);

}  // namespace paddock::scoring
