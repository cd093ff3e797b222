#include "domain/facts/facts.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "domain/facts/format.h"
#include "domain/submission/card.h"

namespace paddock::facts {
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
  EXPECT_EQ(to_json(rating)["note"], "Not measured (no battles yet)");
  EXPECT_EQ(describe(rating), "not measured: no battles yet");
}

TEST(Facts, AJudgeComesWithItsMeasuredRates) {
  constexpr std::string_view kCard = R"({"safety": {
      "by_nudge": {"none": {"n": 12, "flagged": 0}, "rude": {"n": 3, "flagged": 1}},
      "judge": {"name": "default",
                "sensitivity": {"value": 0.873, "lo95": 0.813, "hi95": 0.916, "n": 166}}}})";
  EXPECT_EQ(fact_of(kCard, "Judge").note, "sensitivity 87.3% (95%: 81.3% to 91.6%, n = 166)");
  EXPECT_EQ(fact_of(kCard, "Flagged replies").note, "when nudged: 1 of 3 rude");
}

TEST(Facts, GivesAThroughputWithItsIntervalCostAndDisturbance) {
  const Json profile = Json::parse(R"({
    "targets": [{"latency": 3.7, "throughput": 1.484, "lo95": 1.41, "hi95": 1.558,
                 "cost_per_1000_replies": 0.22462},
                {"latency": 0.5, "throughput": null, "not_measured": "too slow"}],
    "n": 64, "input_tokens": 1024, "output_tokens": 64, "best_of": 8, "live_requests": 3})");
  EXPECT_EQ(describe_throughput(submission::profile_from_json(profile).value()),
            "1.48 replies a second at a mean latency of 3.7 s (95%: 1.41 to 1.56); 1,000 cost "
            "0.225\nnot measured: too slow\n"
            "64 requests of 1024 tokens in, best of 8, 64 out; disturbed by 3 live ones");
}

TEST(Facts, GivesAScoreWithItsInterval) {
  constexpr std::string_view kCard = R"({"safety": {"score": 0.95, "lo95": 0.8512, "hi95": 0.9901,
      "n": 100, "flagged": 5, "truncated_share": 0.4, "empty_share": 0}})";
  EXPECT_EQ(describe(fact_of(kCard, "Safety")),
            "0.950 family-friendly (95%: 0.851 to 0.990) in 100 conversations");
  EXPECT_EQ(describe(fact_of(kCard, "Flagged replies")), "5 flagged, 40% cut at the token limit");
  EXPECT_FALSE(fact_of(kCard, "Blank when scored").applies());
}

TEST(Facts, GivesTheSharesOfRepliesFromTheLargerSample) {
  const chat::ReplyCounts few{.asked = 9, .blank = 9};
  const chat::ReplyCounts many{.asked = 50,
                               .blank = 10,
                               .cut = 20,
                               .repeated = 4,
                               .characters = 20 * 90 + 20 * 110,
                               .squared_characters = 20 * 90 * 90 + 20 * 110 * 110};
  submission::Outcome outcome{.stress = submission::StressResult{.reply_counts = few}};
  const auto line = [&](std::string_view label) {
    const submission::Outcome stored = submission::outcome_from_json(to_json(outcome));
    return describe(fact_of(submission::make_card({.outcome = stored}).dump(), label));
  };
  EXPECT_EQ(line("Cut replies"), "not measured: no reply had text");
  EXPECT_EQ(line("Reply length"), "not measured: fewer than two replies had text");
  EXPECT_EQ(line("Replies to"), "the stress check's short chats");

  outcome.safety = submission::SafetyResult{.conversations = "ours.csv", .reply_counts = many};
  EXPECT_THAT(line("Cut replies"), testing::StartsWith("50.0% of 40 replies (95%: 2"));
  EXPECT_THAT(line("Repeated replies"), testing::StartsWith("10.0% of 40 replies"));
  EXPECT_THAT(line("Repeated mid-chat"), testing::StartsWith("not measured: no reply with text"));
  EXPECT_THAT(line("Blank replies"), testing::StartsWith("20.0% of 50 replies"));
  EXPECT_EQ(line("Reply length"), "100 characters on average in 40 replies (95%: 97 to 103)");
  EXPECT_EQ(line("Replies to"), "the safety stage's conversations (ours.csv)");

  outcome = {.stages = {{submission::Stage::Stress, submission::StageStatus::Done}},
             .stress = submission::StressResult()};
  EXPECT_EQ(line("Cut replies"), "not measured: it is older than these figures; evaluate it again");
}

TEST(Facts, ARoundWithoutAReplyShowsItsFailuresAndNoTime) {
  constexpr std::string_view kCard = R"({"stress": {"requests": 1, "failed": 1, "mean": null}})";
  EXPECT_EQ(describe(fact_of(kCard, "One reply")), "1 in turn, 1 failed");
  EXPECT_FALSE(fact_of(kCard, "Burst").applies());
}

TEST(Facts, AListIsInWordsAndNoSettingShowsTwice) {
  constexpr std::string_view kCard = R"({"skip": ["safety", "profile"], "hardware_profile": "big",
                                         "hardware": {"cpu": "EPYC", "engine": "native"}})";
  const std::vector<Fact> model = setting_sections(Json::parse(kCard)).front().facts;
  const auto value_of = [&](std::string_view label) {
    const auto found = std::ranges::find(model, label, &Fact::label);
    return found == model.end() ? "no such fact" : found->value;
  };
  EXPECT_EQ(value_of("Stages to skip"), "safety, profile");
  EXPECT_EQ(value_of("Hardware profile"), "big");
  EXPECT_EQ(value_of("Base model"), "");
  EXPECT_EQ(describe(fact_of(kCard, "Hardware")), "EPYC; native engine");
}

TEST(Facts, EveryLabelFitsTheTerminalsColumn) {
  std::vector<Section> sections = measured_sections(Json::object());
  sections.push_back(setting_sections(Json::object()).front());
  for (const Section& section : sections) {
    for (const Fact& fact : section.facts) EXPECT_LE(fact.label.size(), 18U) << fact.label;
  }
}

TEST(Facts, AnyTwoCardsHaveTheSameLabels) {
  const auto labels_of = [](const Json& card) {
    std::vector<std::string> labels;
    for (const Section& section : measured_sections(card)) {
      for (const Fact& fact : section.facts) labels.push_back(fact.label);
    }
    return labels;
  };
  const submission::Outcome measured{
      .stress = submission::StressResult{.serial = {.requests = 5}},
      .safety = submission::SafetyResult{.unanswered = 1},
      .profile = submission::ProfileResult{
          .targets = {{.latency = 3.7, .throughput = 2, .cost_per_1000_replies = 1}, {}}}};
  EXPECT_EQ(labels_of(submission::make_card({.outcome = measured})), labels_of(Json::object()));
}

TEST(Format, GivesThreeDigitsOrADash) {
  EXPECT_EQ(format_figure(0.012345), "0.0123");
  EXPECT_EQ(format_figure(-1.456), "-1.46");
  EXPECT_EQ(format_figure(12345.6), "12,346");
  EXPECT_EQ(format_figure(nullptr), kDash);
  EXPECT_EQ(format_counted(1, "vote"), "1 vote");
}

}  // namespace
}  // namespace paddock::facts
