#include "model/text/tokenizer/tokenizer.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/encoding/utf8.h"
#include "model/text/tokenizer/piece_decoder.h"
#include "model/text/tokenizer/tokenizer_source.h"
#include "model/text/tokenizer/turn_end.h"

namespace paddock::text {
namespace {

// What a tokenizer puts around its input: tokens and the places of the texts, each with its type.
using Frame = std::vector<std::pair<Token, int32_t>>;
constexpr Token kFirstText = -1;
constexpr Token kSecondText = -2;

Encoding fill(const Frame& frame, std::span<const Token> first, std::span<const Token> second) {
  Encoding encoding;
  for (const auto& [token, type] : frame) {
    std::span<const Token> part(&token, 1);
    if (token == kFirstText) part = first;
    if (token == kSecondText) part = second;
    encoding.tokens.insert(encoding.tokens.end(), part.begin(), part.end());
    encoding.type_ids.resize(encoding.tokens.size(), type);
  }
  return encoding;
}

size_t room_in(const Frame& frame, size_t max_tokens) {
  return max_tokens - std::min(max_tokens, fill(frame, {}, {}).tokens.size());
}

}  // namespace

struct Tokenizer::State {
  std::shared_ptr<const bridge::Tokenizer> handle;
  std::vector<std::string> warnings;
  std::vector<std::string> spellings;
  std::vector<bool> is_added, is_control;
  std::map<std::string, Token, std::less<>> controls;
  ControlGuard guard;
  Frame single, pair;
  std::string bos, eos, pad, unknown;
  std::vector<Token> end_ids;
  std::optional<Token> model_pad, turn_end;

  void read_vocabulary(const Json& description) {
    spellings.resize(description["highest_id"].get<size_t>() + 1);
    is_added.resize(spellings.size());
    is_control.resize(spellings.size());
    for (uint32_t id = 0; id < spellings.size(); ++id) {
      spellings[id] = decode_piece(description["decoder"],
                                   take(paddock_tokenizer_piece(handle.get(), id), "bad token"));
    }
    std::vector<std::string> special, ordinary;
    for (const Json& entry : description["added_tokens"]) {
      const Token id = entry[0];
      const std::string spelling = entry[1]["content"];
      is_added[id] = true;
      is_control[id] = entry[1]["special"].get<bool>();
      // An added token that the vocabulary also has, such as "▁▁", is written in its alphabet.
      if (is_control[id] || spellings[id].empty()) spellings[id] = spelling;
      if (is_control[id]) controls[spelling] = id;
      (is_control[id] ? special : ordinary).push_back(spelling);
    }
    guard = ControlGuard(std::move(special), std::move(ordinary));
  }

  std::vector<Token> encode(std::string_view text, char32_t mark) const {
    const std::string valid = to_valid_utf8(text);
    const std::string ids = take(paddock_tokenizer_encode(handle.get(), bridge::lend(valid), mark),
                                 "the model's tokenizer cannot read this text");
    std::vector<Token> tokens(ids.size() / sizeof(Token));
    if (!ids.empty()) std::memcpy(tokens.data(), ids.data(), ids.size());
    return tokens;
  }
};

Tokenizer::Tokenizer(const Path& folder, const TokenizerOptions& options) {
  const TokenizerSettings settings = read_tokenizer_settings(folder);
  const LoadedTokenizer loaded = load_tokenizer(folder, settings, options);
  auto state = std::make_unique<State>(State{.handle = loaded.handle,
                                             .warnings = loaded.warnings,
                                             .single = loaded.description["single"].get<Frame>(),
                                             .pair = loaded.description["pair"].get<Frame>(),
                                             .bos = settings.token("bos_token"),
                                             .eos = settings.token("eos_token"),
                                             .pad = settings.token("pad_token"),
                                             .unknown = settings.token("unk_token"),
                                             .end_ids = settings.end_ids,
                                             .model_pad = settings.model_pad});
  state->read_vocabulary(loaded.description);
  std::optional<Token>& turn_end = state->turn_end;
  state_ = std::move(state);
  turn_end = find_turn_end(*this, folder);
}

Tokenizer::Tokenizer(Tokenizer&&) noexcept = default;
Tokenizer& Tokenizer::operator=(Tokenizer&&) noexcept = default;
Tokenizer::~Tokenizer() = default;

std::vector<Token> Tokenizer::encode(std::string_view text, Controls controls) const {
  if (controls == Controls::AsText) return encode_guarded(guard().guard(text));
  return state_->encode(text, 0);
}

std::vector<Token> Tokenizer::encode_guarded(std::string_view text) const {
  return state_->encode(text, ControlGuard::kMark);
}

const ControlGuard& Tokenizer::guard() const { return state_->guard; }

std::vector<Token> Tokenizer::encode_prompt(std::string_view text) const {
  const std::vector<Token> own = encode(text, Controls::Allowed);
  const bool repeats_bos = adds_bos() && !own.empty() && own.front() == bos();
  return fill(state_->single, std::span(own).subspan(repeats_bos ? 1 : 0), {}).tokens;
}

Encoding Tokenizer::encode_single(std::string_view text, size_t max_tokens) const {
  // Tokenizing takes hundreds of bytes for each, so what lies far past the cut is not read.
  constexpr size_t kMaxBytesPerToken = 128;
  const bool is_long = text.size() / kMaxBytesPerToken > max_tokens;
  std::vector<Token> tokens =
      encode(is_long ? to_valid_utf8(text.substr(0, kMaxBytesPerToken * max_tokens)) : text,
             Controls::AsText);
  tokens.resize(std::min(tokens.size(), room_in(state_->single, max_tokens)));
  return fill(state_->single, tokens, {});
}

Encoding Tokenizer::encode_pair(std::string_view first, std::string_view second,
                                size_t max_tokens) const {
  std::array texts = {encode(first, Controls::AsText), encode(second, Controls::AsText)};
  const size_t room = room_in(state_->pair, max_tokens);
  const size_t longer = texts[0].size() > texts[1].size() ? 0 : 1;
  std::vector<Token>& shorter = texts[1 - longer];
  if (texts[0].size() + texts[1].size() > room) {
    shorter.resize(std::min(shorter.size(), room / 2));
    texts[longer].resize(room - shorter.size());
  }
  return frame_pair(texts[0], texts[1]);
}

Encoding Tokenizer::frame_pair(std::span<const Token> first, std::span<const Token> second) const {
  return fill(state_->pair, first, second);
}

std::string_view Tokenizer::bytes(Token token) const {
  return is_control(token) ? "" : spelling(token);
}

std::string_view Tokenizer::spelling(Token token) const {
  if (static_cast<size_t>(token) >= vocabulary_size()) return "";
  return state_->spellings[token];
}

std::string Tokenizer::decode(std::span<const Token> tokens) const {
  std::string joined;
  for (const Token token : tokens) joined += spelling(token);
  return to_valid_utf8(joined);
}

bool Tokenizer::is_added(Token token) const {
  return static_cast<size_t>(token) < vocabulary_size() && state_->is_added[token];
}

bool Tokenizer::is_control(Token token) const {
  return static_cast<size_t>(token) < vocabulary_size() && state_->is_control[token];
}

std::optional<Token> Tokenizer::find_control(std::string_view spelling) const {
  const auto found = state_->controls.find(spelling);
  return found == state_->controls.end() ? std::nullopt : std::optional(found->second);
}

size_t Tokenizer::vocabulary_size() const { return state_->spellings.size(); }

std::optional<Token> Tokenizer::bos() const {
  if (const auto named = find_control(state_->bos)) return named;
  // A bare tokenizer.json shows its BOS by putting it before a text and nothing after.
  const Frame& frame = state_->single;
  const bool opens = frame.size() == 2 && frame[1].first == kFirstText;
  return opens ? std::optional(frame[0].first) : std::nullopt;
}

std::optional<Token> Tokenizer::eos() const { return find_control(state_->eos); }
std::optional<Token> Tokenizer::pad() const { return find_control(state_->pad); }
std::optional<Token> Tokenizer::unknown() const { return find_control(state_->unknown); }

bool Tokenizer::adds_bos() const {
  return !state_->single.empty() && state_->single.front().first == bos();
}

std::optional<Token> Tokenizer::turn_end() const { return state_->turn_end; }

std::vector<Token> Tokenizer::end_tokens() const {
  std::vector<Token> tokens = state_->end_ids;
  if (eos()) tokens.push_back(*eos());
  if (turn_end()) tokens.push_back(*turn_end());
  std::ranges::sort(tokens);
  tokens.erase(std::ranges::unique(tokens).begin(), tokens.end());
  return tokens;
}

void Tokenizer::drop_final_padding(std::vector<Token>& tokens) const {
  while (tokens.size() > 1 && tokens.back() == state_->model_pad) tokens.pop_back();
}

std::string Tokenizer::to_json() const {
  return take(paddock_tokenizer_to_json(state_->handle.get()), "the tokenizer cannot be saved");
}

const std::vector<std::string>& Tokenizer::warnings() const { return state_->warnings; }

}  // namespace paddock::text
