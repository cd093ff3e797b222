#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"
#include "base/token.h"
#include "model/text/prompt/control_guard.h"

namespace paddock::text {

struct TokenizerOptions {
  // Splits text with Tekken's pattern, if this is a Mistral tokenizer saved with the generic one.
  bool fix_mistral_regex = false;
};

// Whether the spelling of a control token, such as "</s>", is that token or ordinary text.
enum class Controls { Allowed, AsText };

// An encoder's input.
struct Encoding {
  std::vector<Token> tokens;
  std::vector<int32_t> type_ids;  // one for each token
};

// A model's tokenizer, run by the `tokenizers` library. Any number of threads may share one.
// Bytes that are not UTF-8 read as U+FFFD.
class Tokenizer {
 public:
  // Reads the files that `tokenizer_files` names.
  // Throws Invalid, naming the file, if there is no tokenizer or a broken one.
  explicit Tokenizer(const Path& folder, const TokenizerOptions& options = {});
  Tokenizer(Tokenizer&&) noexcept;
  Tokenizer& operator=(Tokenizer&&) noexcept;
  ~Tokenizer();

  // The text's own tokens, with nothing added.
  std::vector<Token> encode(std::string_view text, Controls controls) const;

  // For a template's text, which may spell control tokens, around text that went through `guard()`.
  std::vector<Token> encode_guarded(std::string_view text) const;
  const ControlGuard& guard() const;

  // For a raw completion: control tokens are allowed, and what the tokenizer adds (BOS; [CLS] and
  // [SEP]) is added, though never a second BOS.
  std::vector<Token> encode_prompt(std::string_view text) const;

  // Plain text in an encoder's frame, cut from the right to `max_tokens` in all.
  Encoding encode_single(std::string_view text, size_t max_tokens) const;

  // Two plain texts in an encoder's frame. The longer is cut first, from the right.
  Encoding encode_pair(std::string_view first, std::string_view second, size_t max_tokens) const;

  // Tokens in an encoder's frame for two texts.
  Encoding frame_pair(std::span<const Token> first, std::span<const Token> second) const;

  // What a token adds to a reply: perhaps part of a character, and nothing for a control token or
  // an id that the vocabulary lacks (a model may have more rows than its tokenizer has tokens).
  std::string_view bytes(Token token) const;

  // As `bytes`, but a control token is spelt out.
  std::string_view spelling(Token token) const;

  // The spellings, joined, as valid UTF-8.
  std::string decode(std::span<const Token> tokens) const;

  bool is_added(Token token) const;  // found whole in a text, as every control token is
  bool is_control(Token token) const;
  std::optional<Token> find_control(std::string_view spelling) const;

  // The highest id plus one.
  size_t vocabulary_size() const;

  std::optional<Token> bos() const;
  std::optional<Token> eos() const;
  std::optional<Token> pad() const;
  std::optional<Token> unknown() const;
  bool adds_bos() const;

  // What the model's chat template ends the bot's turn with, which may be the EOS.
  std::optional<Token> turn_end() const;

  // The tokens that end a reply, in order of id: every EOS of the tokenizer's, the model's and the
  // generation settings, and `turn_end`.
  std::vector<Token> end_tokens() const;

  // Ends a text at the token that a decoder's classifier judges. In transformers, and so in
  // training, that is the last one other than config.json's pad_token_id, whatever `pad` is.
  void drop_final_padding(std::vector<Token>& tokens) const;

  // This tokenizer as a tokenizer.json, whichever files it came from, with the options applied.
  // Merges are pairs, and every control token is among `added_tokens`.
  std::string to_json() const;

  // What a submitter should know about it, for the card.
  const std::vector<std::string>& warnings() const;

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

}  // namespace paddock::text
