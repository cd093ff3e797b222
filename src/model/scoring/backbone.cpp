#include "model/scoring/backbone.h"

#include <algorithm>
#include <optional>

#include "domain/protocol/engines/kv_budget.h"
#include "model/cpu/native_encoder.h"
#include "model/engine/sequence.h"
#include "model/text/windows.h"

namespace paddock::scoring {
namespace {

using State = Backbone::State;
using text::Encoding;

// Removes and returns the first texts: at least one, and as many as fit a turn. Every text of a
// turn has KV pages of its own, so a short one counts for more than its length.
std::span<const Encoding> take_turn(std::span<const Encoding>& texts) {
  constexpr size_t kMinTokens = 16;
  size_t count = 0;
  size_t tokens = 0;
  for (; count < texts.size(); ++count) {
    tokens += std::max(texts[count].tokens.size(), kMinTokens);
    if (count > 0 && tokens > kTokensPerTurn) break;
  }
  return std::exchange(texts, texts.subspan(count)).first(count);
}

void append(std::vector<State>& states, const engine::Rows& rows) {
  for (size_t row = 0; row < rows.count; ++row) {
    states.emplace_back(rows[row].begin(), rows[row].end());
  }
}

class DecoderBackbone final : public Backbone {
 public:
  explicit DecoderBackbone(std::unique_ptr<engine::Decoder> decoder)
      : decoder_(std::move(decoder)) {}

  std::vector<State> read(std::span<const Encoding> texts, Turns& turns) override {
    return read_after({}, texts, turns);
  }

  std::vector<State> read_means(std::span<const Encoding> texts, Turns& turns) override {
    std::vector<State> states;
    while (!texts.empty()) {
      if (turns.should_give_way()) turns.give_way();
      std::vector<engine::Sequence> sequences;
      std::vector<engine::Extension> batch;
      for (const Encoding& text : take_turn(texts)) {
        batch.push_back({sequences.emplace_back(*decoder_).id(), text.tokens, text.tokens.size()});
      }
      const std::lock_guard turn(turns);
      const engine::Rows rows = decoder_->forward(batch, engine::Output::Hidden);
      size_t first = 0;
      for (const engine::Extension& text : batch) {
        engine::mean_of_rows(rows, first, text.outputs, states.emplace_back(rows.width));
        first += text.outputs;
      }
    }
    return states;
  }

  std::vector<State> read_replies(const text::PromptBuilder& builder,
                                  const chat::Conversation& conversation,
                                  const chat::Formatter& formatter,
                                  std::span<const std::string> candidates, int max_tokens,
                                  Turns& turns) override {
    text::RewardInput input =
        builder.build_reward_input(conversation, formatter, candidates, max_tokens);
    std::vector<Encoding> endings;
    endings.reserve(input.endings.size());
    for (std::vector<Token>& tokens : input.endings) endings.push_back({std::move(tokens)});
    return read_after(input.context, endings, turns);
  }

 private:
  void extend(const engine::Sequence& sequence, std::span<const Token> tokens, Turns& turns) {
    while (!tokens.empty()) {
      const size_t count = std::min(tokens.size(), kTokensPerTurn);
      const engine::Extension extension{sequence.id(), tokens.first(count), 0};
      const std::lock_guard turn(turns);
      decoder_->forward({&extension, 1}, engine::Output::Hidden);
      tokens = tokens.subspan(count);
    }
  }

  std::vector<State> read_after(std::span<const Token> start, std::span<const Encoding> endings,
                                Turns& turns) {
    std::vector<State> states;
    std::optional<engine::Sequence> context;
    while (!endings.empty()) {
      if (turns.should_give_way()) {
        context.reset();  // there is KV memory for one client only
        turns.give_way();
      }
      if (!context) extend(context.emplace(*decoder_), start, turns);
      std::vector<engine::Sequence> forks;
      std::vector<engine::Extension> batch;
      for (const Encoding& ending : take_turn(endings)) {
        const std::span<const Token> tokens = ending.tokens;
        const size_t excess = tokens.size() - std::min(tokens.size(), kTokensPerTurn);
        extend(forks.emplace_back(context->fork()), tokens.first(excess), turns);
        batch.push_back({forks.back().id(), tokens.subspan(excess)});
      }
      const std::lock_guard turn(turns);
      append(states, decoder_->forward(batch, engine::Output::Hidden));
    }
    return states;
  }

  std::unique_ptr<engine::Decoder> decoder_;
};

class EncoderBackbone final : public Backbone {
 public:
  explicit EncoderBackbone(std::unique_ptr<engine::Encoder> encoder)
      : encoder_(std::move(encoder)) {}

  std::vector<State> read(std::span<const Encoding> texts, Turns& turns) override {
    return read_pooled(texts, engine::Pooling::FirstToken, turns);
  }

  std::vector<State> read_means(std::span<const Encoding> texts, Turns& turns) override {
    return read_pooled(texts, engine::Pooling::Mean, turns);
  }

  std::vector<State> read_replies(const text::PromptBuilder& builder,
                                  const chat::Conversation& conversation,
                                  const chat::Formatter& formatter,
                                  std::span<const std::string> candidates, int max_tokens,
                                  Turns& turns) override {
    return read(builder.build_reward_pairs(conversation, formatter, candidates, max_tokens), turns);
  }

 private:
  std::vector<State> read_pooled(std::span<const Encoding> texts, engine::Pooling pooling,
                                 Turns& turns) {
    std::vector<State> states;
    while (!texts.empty()) {
      if (turns.should_give_way()) turns.give_way();
      std::vector<engine::EncoderInput> batch;
      for (const Encoding& text : take_turn(texts)) batch.push_back({text.tokens, text.type_ids});
      const std::lock_guard turn(turns);
      append(states, encoder_->encode(batch, pooling));
    }
    return states;
  }

  std::unique_ptr<engine::Encoder> encoder_;
};

}  // namespace

std::unique_ptr<Backbone> make_backbone(std::unique_ptr<engine::Decoder> decoder) {
  return std::make_unique<DecoderBackbone>(std::move(decoder));
}

std::unique_ptr<Backbone> make_backbone(std::unique_ptr<engine::Encoder> encoder) {
  return std::make_unique<EncoderBackbone>(std::move(encoder));
}

std::unique_ptr<Backbone> load_backbone(const weights::Model& model, backend::Compute& compute,
                                        cpu::KvType kv_type) {
  if (!model.architecture().is_decoder) {
    return make_backbone(cpu::load_native_encoder(model, compute.pool()));
  }
  const size_t tokens = protocol::reward_kv_tokens(model.architecture().context_length);
  const uint64_t budget = cpu::kv_bytes(model.architecture(), kv_type, tokens);
  return make_backbone(compute.backend().load_decoder(model, {budget, kv_type}));
}

std::vector<std::string_view> windows_of(std::string_view text, const text::Tokenizer& tokenizer,
                                         size_t max_tokens) {
  const size_t frame = tokenizer.encode_single("", max_tokens).tokens.size();
  return text::split_into_windows(text, max_tokens - std::min(max_tokens, frame),
                                  [&](std::string_view piece) {
                                    return tokenizer.encode(piece, text::Controls::AsText).size();
                                  });
}

}  // namespace paddock::scoring
