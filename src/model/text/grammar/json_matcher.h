#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "base/json/json.h"
#include "model/text/grammar/token_mask.h"
#include "model/text/tokenizer/tokenizer.h"

namespace paddock::bridge {
struct Grammars;
struct Matcher;
}  // namespace paddock::bridge

namespace paddock::text {

// Follows one reply that must fit a JSON Schema. A copy goes on by itself, on any thread. Both
// `next_tokens` and `add` throw Invalid if the schema proves too costly to follow.
class JsonMatcher {
 public:
  JsonMatcher(const JsonMatcher& other);
  JsonMatcher& operator=(const JsonMatcher&) = delete;
  ~JsonMatcher();

  // With `end_tokens` among them if the value may end here, as a number may.
  TokenMask next_tokens(std::span<const Token> end_tokens);

  void add(Token token);
  bool is_done() const;  // nothing can follow

 private:
  friend class JsonGrammars;
  JsonMatcher(bridge::Matcher* handle, Token end) : handle_(handle), end_(end) {}

  bridge::Matcher* handle_;
  Token end_;  // the library's own end token

  // What the masks of all copies have taken beyond their allowance.
  std::shared_ptr<std::atomic<int64_t>> microseconds_over_ =
      std::make_shared<std::atomic<int64_t>>();
};

// Compiles schemas for one vocabulary, which takes a moment to index. Threads may share one.
class JsonGrammars {
 public:
  // No token from `vocabulary_size` on is ever allowed.
  JsonGrammars(const Tokenizer& tokenizer, size_t vocabulary_size);

  // The JSON is one line. An object's required properties come first, in the order in which
  // `required` lists them. Throws Invalid for a schema that is wrong or cannot be enforced.
  JsonMatcher compile(const Json& schema) const;

 private:
  std::shared_ptr<const bridge::Grammars> handle_;
  Token end_;
};

}  // namespace paddock::text
