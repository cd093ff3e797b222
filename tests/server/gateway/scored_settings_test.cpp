#include "server/gateway/scored_settings.h"

#include <gmock/gmock.h>

#include "support/errors.h"

namespace paddock::gateway {
namespace {

using protocol::ReplyRequest;
using testing::ElementsAre;

TEST(ScoredSettings, AnAppsStoppingWordsAddToTheSubmissions) {
  ReplyRequest scored;
  ReplyRequest request{.params = {.stopping_words = {{"END"}}}};
  keep_as_scored(request, scored);
  EXPECT_TRUE(request.keeps_default_stops);

  scored.params.stopping_words = {{"."}};
  keep_as_scored(request, scored);
  EXPECT_THAT(*request.params.stopping_words, ElementsAre(".", "END"));
  request.params.stopping_words->clear();
  keep_as_scored(request, scored);
  EXPECT_THAT(*request.params.stopping_words, ElementsAre("."));
}

TEST(ScoredSettings, AnAppMayShortenAReplyAndChangeNoSampling) {
  const ReplyRequest scored;
  ReplyRequest request{.params = {.temperature = 0, .max_output_tokens = 500, .best_of = 1}};
  EXPECT_THAT(keep_as_scored(request, scored),
              ElementsAre("temperature", "max_output_tokens", "best_of"));
  EXPECT_EQ(request.params, scored.params);
  EXPECT_FALSE(request.includes_reasoning);

  request.params.max_output_tokens = 5;
  EXPECT_THAT(keep_as_scored(request, scored), testing::IsEmpty());
  EXPECT_EQ(request.params.max_output_tokens, 5);
}

TEST(ScoredSettings, AnAppMayTrimAReplyButNotAskForWhatTheJudgeNeverSaw) {
  const ReplyRequest trimmed{.params = {.trim_to_sentence = true}, .includes_reasoning = false};
  ReplyRequest request = trimmed;
  EXPECT_THAT(keep_as_scored(request, {}), testing::IsEmpty());
  EXPECT_EQ(request, trimmed);

  request = {};
  EXPECT_THAT(keep_as_scored(request, trimmed), ElementsAre("trim_to_sentence"));
  EXPECT_EQ(request, trimmed);
}

TEST(ScoredSettings, SeveralRepliesAreGivenOnlyWhereNoneIsRanked) {
  ReplyRequest request{.n = 3};
  EXPECT_THAT([&] { keep_as_scored(request, {}); }, fails_with(ErrorKind::Invalid, "n above 1"));
  keep_as_scored(request, {.params = {.best_of = 1}});
  EXPECT_EQ(request.params.best_of, 3);
}

TEST(ScoredSettings, WhatTheJudgeNeverSawIsRefused) {
  const std::vector<std::pair<ReplyRequest, std::string>> cases{
      {{.input = std::string("Once")}, "a raw prompt"},
      {{.input = std::vector<Token>{1}}, "a raw prompt"},
      {{.formatter = chat::own_templates()}, "another formatter"},
      {{.reward_formatter = chat::own_templates()}, "another reward_formatter"},
      {{.logit_bias = {{1, 100}}}, "logit_bias"},
      {{.ignore_eos = true}, "ignore_eos"}};
  for (auto [request, words] : cases) {
    EXPECT_THAT([&] { keep_as_scored(request, {}); }, fails_with(ErrorKind::Invalid, words));
  }
}

}  // namespace
}  // namespace paddock::gateway
