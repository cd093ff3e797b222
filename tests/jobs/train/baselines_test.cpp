#include "jobs/train/reward/baselines.h"

#include <gmock/gmock.h>

#include "support/errors.h"

namespace paddock::train {
namespace {

// The head is right in nine of ten pairs. Every other pair has the texts of the second two.
protocol::RewardFigures figures_with(const std::array<const char*, 4>& texts) {
  std::vector<ScoredPair> pairs;
  for (uint64_t pair = 0; pair < 200; ++pair) {
    const size_t first = 2 * (pair % 2);
    pairs.push_back({{texts.at(first), pair % 10 == 0 ? -1.0 : 1.0}, {texts.at(first + 1)}, pair});
  }
  return compare_with_baselines(pairs);
}

TEST(Baselines, AHeadThatATrivialRuleBeatsCannotBeTheDefault) {
  const std::vector<std::pair<std::array<const char*, 4>, std::string>> cases{
      {{"aaaa", "bb", "ccc", "d"}, "longer wins"},
      {{"aa", "bbbb", "c", "ddd"}, "shorter wins"},
      {{"a a", "bbbb", "c c", "d"}, "more words win"},
      {{"a a", "b\nb", "c c", "d\nd"}, "fewer lines win"},
      {{"a?", "bbbb", "ccc?", "d"}, "more questions win"},
      {{"aa", "bbb!", "ccc", "d!"}, "fewer exclamations win"}};
  for (const auto& [texts, rule] : cases) {
    EXPECT_THAT([&] { require_beats_baselines(figures_with(texts), "it"); },
                fails_with(ErrorKind::Invalid, rule + "\" (100.0%)"));
  }
  EXPECT_NO_THROW(require_beats_baselines(figures_with({"aa", "bbbb", "ccc", "d"}), "it"));
}

}  // namespace
}  // namespace paddock::train
