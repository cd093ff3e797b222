#include "model/text/grammar/json_matcher.h"

#include <fmt/ranges.h>

#include <cstring>
#include <set>

#include "base/json/json_values.h"
#include "model/text/bridge.h"

namespace paddock::text {
namespace {

constexpr std::string_view kTooCostly = "response_format is too costly to follow; simplify it";

// A Json sorts its keys, but a model writes properties in the schema's order, and reasons better
// if that is their author's. The list `required` still has it.
std::string dump_in_order(const Json& value, const Json& first_keys = {}) {
  if (!value.is_structured()) return dump_json(value);
  std::vector<std::string> parts;
  if (value.is_array()) {
    for (const Json& item : value) parts.push_back(dump_in_order(item));
    return fmt::format("[{}]", fmt::join(parts, ","));
  }
  std::set<std::string> written;
  const auto write = [&](const std::string& key) {
    if (!value.contains(key) || !written.insert(key).second) return;
    const Json order = key == "properties" ? member(value, "required") : Json();
    parts.push_back(dump_json(key) + ":" + dump_in_order(value[key], order));
  };
  for (const Json& key : first_keys) {
    if (key.is_string()) write(key);
  }
  for (const auto& field : value.items()) write(field.key());
  return fmt::format("{{{}}}", fmt::join(parts, ","));
}

}  // namespace

JsonMatcher::JsonMatcher(const JsonMatcher& other)
    : handle_(paddock_matcher_copy(other.handle_)), end_(other.end_) {}

JsonMatcher::~JsonMatcher() { paddock_matcher_free(handle_); }

TokenMask JsonMatcher::next_tokens(std::span<const Token> end_tokens) {
  const std::string bytes = take(paddock_matcher_mask(handle_), kTooCostly);
  std::vector<uint32_t> bits(bytes.size() / sizeof(uint32_t));
  std::memcpy(bits.data(), bytes.data(), bytes.size());
  TokenMask mask(std::move(bits));
  const bool may_end = mask.allows(end_);
  mask.set(end_, false);
  for (const Token token : end_tokens) mask.set(token, may_end);
  return mask;
}

void JsonMatcher::add(Token token) { take(paddock_matcher_add(handle_, token), kTooCostly); }

bool JsonMatcher::is_done() const { return paddock_matcher_is_done(handle_); }

JsonGrammars::JsonGrammars(const Tokenizer& tokenizer, size_t vocabulary_size)
    : end_(static_cast<Token>(std::min(vocabulary_size, tokenizer.vocabulary_size()))) {
  std::vector<bridge::Text> tokens(end_);
  for (Token token = 0; token < end_; ++token) tokens[token] = bridge::lend(tokenizer.bytes(token));
  bridge::Grammars* made = nullptr;
  take(paddock_grammars_new(tokens.data(), tokens.size(), &made),
       "response_format does not work with this model's tokenizer");
  handle_ = {made, bridge::paddock_grammars_free};
}

JsonMatcher JsonGrammars::compile(const Json& schema) const {
  bridge::Matcher* made = nullptr;
  take(paddock_matcher_new(handle_.get(), bridge::lend(dump_in_order(schema)), &made),
       "response_format has a schema that cannot be enforced");
  return {made, end_};
}

}  // namespace paddock::text
