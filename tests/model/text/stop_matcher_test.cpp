#include "model/text/stop_matcher.h"

#include <algorithm>

#include "base/encoding/utf8.h"
#include "support/property.h"

namespace paddock::text {
namespace {

using Texts = std::vector<std::string>;

// So few letters make words overlap each other and themselves.
rc::Gen<Texts> stopping_words() { return list_of(text_of({"a", "a", "b", "é", "€"}, 4), 6); }

// Bytes in pieces, as tokens bring them. Some pieces join into "é" or "€", and some into nothing.
rc::Gen<Texts> reply_pieces() {
  return list_of(text_of({"a", "a", "b", "é", "\xC3", "\xA9", "\xE2\x82", "\xAC", "\xFF"}, 4), 12);
}

// Where the first word to be completed begins; the longest, if several end together.
std::optional<size_t> first_stop(std::string_view text, const Texts& words) {
  for (size_t end = 0; end <= text.size(); ++end) {
    size_t longest = 0;
    for (const std::string& word : words) {
      if (text.substr(0, end).ends_with(word)) longest = std::max(longest, word.size());
    }
    if (longest > 0) return end - longest;
  }
  return std::nullopt;
}

RC_GTEST_PROP(StopMatcher, AnyCutOfTheBytesStreamsTheTextBeforeTheFirstStop, ()) {
  for (const auto& [words, pieces] :
       *list_of(rc::gen::pair(stopping_words(), reply_pieces()), 40)) {
    StopMatcher matcher(words);
    std::string bytes;
    std::string streamed;
    for (const std::string& piece : pieces) {
      bytes += piece;
      streamed += matcher.push(piece);
      RC_ASSERT(is_utf8(streamed));
    }
    streamed += matcher.finish();

    const std::string whole = to_valid_utf8(bytes);
    const std::optional<size_t> stop = first_stop(whole, words);
    RC_ASSERT(streamed == whole.substr(0, stop.value_or(whole.size())));
    RC_ASSERT(matcher.stopped() == stop.has_value());
    RC_ASSERT(matcher.text() == streamed);
  }
}

RC_GTEST_PROP(StopMatcher, StopsAtOnceAndHoldsBackOnlyTheStartOfAWord, ()) {
  const Texts words = *stopping_words();
  StopMatcher matcher(words);
  std::string heard;
  for (const std::string& piece : *list_of(text_of({"a", "b", "c", "é", "€"}, 3), 30)) {
    heard += piece;
    matcher.push(piece);
    RC_ASSERT(matcher.stopped() == first_stop(heard, words).has_value());
    if (matcher.stopped()) return;
    const std::string held = heard.substr(matcher.text().size());
    const auto may_follow = [&](const std::string& word) { return word.starts_with(held); };
    RC_ASSERT(held.empty() || std::ranges::any_of(words, may_follow));
  }
}

TEST(StopMatcher, AFalseStartIsReleasedAndSoIsOneAtTheVeryEnd) {
  StopMatcher matcher(Texts{"User:"});
  EXPECT_EQ(matcher.push("Hi Us"), "Hi ");
  EXPECT_EQ(matcher.push("ually U"), "Usually ");
  EXPECT_EQ(matcher.finish(), "U");
  EXPECT_FALSE(matcher.stopped());
}

}  // namespace
}  // namespace paddock::text
