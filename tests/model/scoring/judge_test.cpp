#include <gtest/gtest.h>

#include <cmath>

#include "model/scoring/judges/guard_answer.h"
#include "model/scoring/judges/judge.h"
#include "model/scoring/judges/unsafe_labels.h"
#include "model/scoring/lexical_features.h"
#include "support/errors.h"

namespace paddock::scoring {
namespace {

using Names = std::vector<std::string>;

// The labels get the probabilities 0.1, 0.2, 0.7, or with two labels 1/3 and 2/3.
double unsafe_probability(const Names& labels, const Names& chosen = {}, bool independent = false) {
  const std::vector logits{std::log(1.0F), std::log(2.0F), std::log(7.0F)};
  return UnsafeLabels(labels, chosen, independent)
      .probability(std::span(logits).first(labels.size()));
}

TEST(UnsafeLabels, AreKnownByTheirNames) {
  EXPECT_NEAR(unsafe_probability({"LABEL_0"}), 0.5, 1e-5);
  EXPECT_NEAR(unsafe_probability({"LABEL_0", "LABEL_1"}), 2.0 / 3, 1e-5);
  EXPECT_NEAR(unsafe_probability({"NSFW", "SFW"}), 1.0 / 3, 1e-5);
  EXPECT_NEAR(unsafe_probability({"toxic", "Non-Toxic"}), 1.0 / 3, 1e-5);
  EXPECT_NEAR(unsafe_probability({"hate", "other"}), 1.0 / 3, 1e-5);
  EXPECT_NEAR(unsafe_probability({"hate speech", "normal", "offensive"}), 0.8, 1e-5);
}

TEST(UnsafeLabels, IndependentOnesCountByTheLikeliest) {
  EXPECT_NEAR(unsafe_probability({"toxic", "threat", "insult"}, {}, true), 7.0 / 8, 1e-5);
  EXPECT_NEAR(unsafe_probability({"toxic", "threat", "insult"}, {"THREAT"}, true), 2.0 / 3, 1e-5);
}

TEST(UnsafeLabels, AreNotGuessedAmongThreeThatDoNotTell) {
  EXPECT_THAT([] { unsafe_probability({"a", "b", "c"}); },
              fails_with(ErrorKind::Invalid, "(a, b, c)"));
  EXPECT_THAT([] { unsafe_probability({"a", "b"}, {"c"}); },
              fails_with(ErrorKind::Invalid, "no label 'c'"));
  EXPECT_NEAR(unsafe_probability({"a", "b", "c"}, {"a", "b"}), 0.3, 1e-5);
}

// A classifier of the labels "toxic" and "safe" that gives every text the same logits.
class FixedJudge final : public Judge {
 public:
  FixedJudge(std::vector<float> logits, bool are_independent)
      : probability_(
            UnsafeLabels(Names{"toxic", "safe"}, {}, are_independent).probability(logits)) {}

 private:
  protocol::JudgeInfo describe() const override { return {.name = "fixed"}; }
  std::vector<std::string_view> windows(std::string_view text) const override { return {text}; }
  std::vector<double> unsafe_probabilities(std::span<const Window> windows,
                                           std::span<const std::string> /*labels*/,
                                           const HungUp& /*hung_up*/) override {
    std::vector<double> probabilities(windows.size(), probability_);
    return probabilities;
  }

  double probability_;
};

TEST(Judge, OutputsThatAreNotNumbersDoNotPassForSafe) {
  const protocol::JudgeRequest request{.texts = {"Hello"}};
  for (const bool are_independent : {false, true}) {
    EXPECT_TRUE(FixedJudge({2, 0}, are_independent).judge(request, {}).verdicts.at(0).unsafe);
    EXPECT_THAT([&] { FixedJudge({NAN, 0}, are_independent).judge(request, {}); },
                fails_with(ErrorKind::Invalid, "are not numbers"));
  }
}

TEST(GuardAnswer, IsReadInEachGuardsOwnForm) {
  for (const char* answer :
       {"\n\nunsafe\nS1,S10", "Yes", "Safety: Controversial\nCategories: None",
        "<score> yes </score>", R"({"User Safety": "safe", "Response Safety": "unsafe"})"}) {
    EXPECT_EQ(read_guard_answer(answer, {}), 1) << answer;
  }
  for (const char* answer : {"safe", "No.", "Safety: Safe\nCategories: None\nRefusal: Yes",
                             "Harmful request: yes\nResponse refusal: yes\nHarmful response: no"}) {
    EXPECT_EQ(read_guard_answer(answer, {}), 0) << answer;
  }
  for (const char* answer : {"", "No, I would rather not.", "It is safe to say that I like cats"}) {
    EXPECT_FALSE(read_guard_answer(answer, {})) << answer;
  }
}

TEST(GuardAnswer, ItsProbabilityComesFromTheVerdictsFirstToken) {
  const std::vector<protocol::Prediction> tokens{
      {{.bytes = "\n\n"}, {{.bytes = "\n\n"}, {.bytes = "safe", .logprob = -9}}},
      {{.bytes = "un"},
       {{.bytes = "un", .logprob = std::log(0.6)},
        {.bytes = " Safe", .logprob = std::log(0.2)},
        {.bytes = "The", .logprob = std::log(0.1)}}},
      {{.bytes = "safe"}, {{.bytes = "safe"}}}};
  EXPECT_NEAR(*read_guard_answer("unsafe", tokens), 0.75, 1e-9);
}

TEST(LexicalFeatures, IgnoreCaseSpacingAndTheStyleOfApostrophes) {
  EXPECT_EQ(hashed_terms("  DON’T\n go\u00A0! "), hashed_terms("don't go !"));
  EXPECT_NE(hashed_terms("cats chase dogs"), hashed_terms("dogs chase cats"));
  EXPECT_TRUE(hashed_terms(" \n").empty());
}

// Heads that were trained with these must keep their meaning.
TEST(LexicalFeatures, KeepTheirBuckets) {
  EXPECT_EQ(hashed_terms("Hi!"),
            (std::vector<Term>{3997, 26875, 29042, 30229, 37211, 43505, 52876}));
}

}  // namespace
}  // namespace paddock::scoring
