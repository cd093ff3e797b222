#include "model/text/windows.h"

#include <gmock/gmock.h>

#include <string>

#include "base/encoding/utf8.h"

namespace paddock::text {
namespace {

std::vector<std::string_view> in_bytes(std::string_view text, size_t max) {
  return split_into_windows(text, max, std::ranges::size);
}

TEST(Windows, AShortTextIsOneAndABlankTextIsNone) {
  EXPECT_THAT(in_bytes(" a cat\n", 5), testing::ElementsAre("a cat"));
  EXPECT_TRUE(in_bytes(" \n\t", 5).empty());
}

TEST(Windows, EveryTwoNeighbouringWordsAreWholeInOne) {
  std::string text;
  for (int word = 100; word < 400; ++word) text += fmt::format("w{} ", word);
  const std::vector<std::string_view> windows = in_bytes(text, 60);
  EXPECT_LT(windows.size(), 45);
  for (const std::string_view window : windows) EXPECT_LE(window.size(), 60);
  for (int word = 100; word < 399; ++word) {
    EXPECT_THAT(windows,
                testing::Contains(testing::HasSubstr(fmt::format("w{} w{}", word, word + 1))));
  }
}

TEST(Windows, TextWithoutSpacesIsCutBetweenCharactersHoweverSmallTheWindow) {
  std::string text;
  for (int copy = 0; copy < 50; ++copy) text += "猫";
  for (const size_t max : {0, 1, 4, 20}) {
    const char* covered = text.data();
    for (const std::string_view window : in_bytes(text, max)) {
      EXPECT_TRUE(is_utf8(window));
      EXPECT_LE(window.data(), covered);
      covered = window.data() + window.size();
    }
    EXPECT_EQ(covered, text.data() + text.size());
  }
}

}  // namespace
}  // namespace paddock::text
