#include "model/text/thoughts/thought_splitter.h"

#include <gmock/gmock.h>

#include "support/property.h"

namespace paddock::text {
namespace {

using ThoughtAndReply = std::pair<std::string, std::string>;

ThoughtAndReply split_in_pieces(std::string_view text, size_t piece_bytes) {
  const ThoughtMarks marks;
  ThoughtSplitter splitter({&marks, 1});
  ThoughtAndReply whole;
  const auto add = [&](const ThoughtSplitter::Parts& parts) {
    whole.first += parts.thought;
    whole.second += parts.reply;
  };
  for (size_t at = 0; at < text.size(); at += piece_bytes)
    add(splitter.push(text.substr(at, piece_bytes)));
  add(splitter.finish());
  return whole;
}

TEST(ThoughtSplitter, OnlyTheStartOfAReplyOpensAThought) {
  for (const auto& [text, thought, reply] : std::vector<std::array<std::string, 3>>{
           {"\n<think>\nA < b\n</think>\n\nYes </think>", "A < b", "Yes </think>"},
           {"<think>\n\n</think>\n\nYes", "", "Yes"},
           {"<think>Cut </thi", "Cut </thi", ""},
           {" <thin", "", " <thin"},
           {"Say <think>a</think>", "", "Say <think>a</think>"}}) {
    EXPECT_EQ(split_in_pieces(text, 1), ThoughtAndReply(thought, reply)) << text;
  }
}

TEST(ThoughtSplitter, AControlTokenIsNeverText) {
  const ThoughtMarks marks{"<|channel>thought", "<channel|>"};
  ThoughtSplitter splitter({&marks, 1});
  splitter.push("<|channel>", true);
  EXPECT_EQ(ThoughtSplitter(splitter).push("final").reply, "final");
  EXPECT_EQ(splitter.push("thought\nHm").thought, "Hm");
  EXPECT_EQ(splitter.push("<pad>", true).thought, "");
  splitter.push("<channel|>", true);
  EXPECT_EQ(splitter.push("Yes").reply, "Yes");
}

RC_GTEST_PROP(ThoughtSplitter, GivesTheSamePartsHoweverTheBytesAreCut, ()) {
  const std::string text = *text_of({"<think>", "</think>", "<", "</", "\n", " ", "a"}, 12);
  RC_ASSERT(split_in_pieces(text, *number_between<size_t>(1, 9)) == split_in_pieces(text, 999));
}

}  // namespace
}  // namespace paddock::text
