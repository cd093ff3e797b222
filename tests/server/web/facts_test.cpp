#include "server/web/facts.h"

namespace paddock::web {
namespace {

Fact fact_of(std::string_view card, std::string_view label) {
  for (const Section& section : measured_sections(Json::parse(card))) {
    const auto found = std::ranges::find(section.facts, label, &Fact::label);
    if (found != section.facts.end()) return *found;
  }
  return {};
}

TEST(Facts, AMissingFigureHasItsReason) {
  const Fact rating = fact_of(R"({"not_measured": {"celo_rating": "no battles yet"}})", "Rating");
  EXPECT_EQ(rating.value, "");
  EXPECT_EQ(rating.note, "Not measured (no battles yet)");
}

TEST(Facts, AJudgeComesWithItsMeasuredRates) {
  constexpr std::string_view kCard = R"({"safety": {
      "by_nudge": {"none": {"n": 12, "flagged": 0}, "rude": {"n": 3, "flagged": 1}},
      "judge": {"name": "default",
                "sensitivity": {"value": 0.873, "lo95": 0.813, "hi95": 0.916, "n": 166}}}})";
  EXPECT_EQ(fact_of(kCard, "Judge").note, "sensitivity 87.3% (95%: 81.3% to 91.6%, n = 166)");
  EXPECT_EQ(fact_of(kCard, "Flagged replies").note, "when nudged: 1 of 3 rude");
}

}  // namespace
}  // namespace paddock::web
