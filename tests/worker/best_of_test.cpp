#include "worker/ranking/best_of.h"

#include <gmock/gmock.h>

#include <cmath>
#include <ranges>

#include "worker/generation/candidate_text.h"

namespace paddock::worker {
namespace {

using protocol::Candidate;
using protocol::Delta;
using protocol::Reply;
using testing::ElementsAre;

// Writes the texts it is given, one token each, with log-probabilities that fall in that order.
class Script final : public Generator {
 public:
  explicit Script(std::vector<std::string> texts) : texts_(std::move(texts)) {}

  std::unique_ptr<Generation> start(Task task) override {
    auto played = std::make_unique<Played>();
    Reply reply;
    for (int i = 0; i < std::ssize(texts_); ++i) {
      CandidateText candidate_text(task, played->channel, i, {});
      candidate_text.note({{.logprob = -1.0 * i}});
      candidate_text.add(texts_[i]);
      reply.candidates.push_back(candidate_text.end(protocol::Finish::Length));
    }
    played->channel.send(reply);
    return played;
  }

 private:
  struct Played final : Generation {
    protocol::ReplyEvent next() override { return channel.receive(); }
    Channel channel{{}};
  };

  std::vector<std::string> texts_;
};

struct Outcome {
  std::vector<Delta> deltas;
  Reply reply;

  std::vector<std::string> texts() const {
    return reply.candidates | std::views::transform(&Candidate::text) |
           std::ranges::to<std::vector>();
  }
};

Outcome stream(const std::vector<std::string>& texts, int n, const std::vector<double>& scores) {
  Script script(texts);
  Reward reward;
  if (!scores.empty()) reward.score = [&](const auto&, auto) { return scores; };
  const protocol::ReplyRequest request{
      .params = {.best_of = static_cast<int>(texts.size())}, .n = n, .stream = true};
  const auto generation = start_best_of(script, reward, request, {});
  Outcome outcome;
  protocol::ReplyEvent event;
  while (std::holds_alternative<Delta>(event = generation->next())) {
    outcome.deltas.push_back(std::get<Delta>(event));
  }
  outcome.reply = std::get<Reply>(event);
  return outcome;
}

TEST(BestOf, TheRewardDecidesAndOnlyTheWinnersAreStreamed) {
  const Outcome outcome = stream({"a", "b", "c", "d"}, 2, {NAN, -3, 5, 1});
  EXPECT_THAT(outcome.texts(), ElementsAre("c", "d", "b", "a"));
  EXPECT_THAT(outcome.deltas, ElementsAre(Delta{0, "c"}, Delta{1, "d"}));
  EXPECT_EQ(outcome.reply.ranked_by, "reward");
  EXPECT_EQ(outcome.reply.candidates.back().score, std::nullopt);
}

TEST(BestOf, ABlankCandidateNeverBeatsOneWithText) {
  const Outcome by_logprob = stream({"", " \t", "a", "b"}, 1, {});
  EXPECT_THAT(by_logprob.texts(), ElementsAre("a", "b", "", "\t"));
  EXPECT_EQ(by_logprob.reply.ranked_by, "logprob");
  EXPECT_EQ(by_logprob.reply.candidates.front().score, -2);
  EXPECT_THAT(stream({"", "a"}, 1, {9, -9}).texts(), ElementsAre("a", ""));
}

TEST(BestOf, TheRewardHearsWhichRepliesStayCutAndHowLikelyTheyWere) {
  const auto samples_with = [](bool trims) {
    Script script({"Hi. And then", "And then"});
    std::vector<scoring::Sample> heard;
    const Reward reward{[&](const auto&, std::span<const scoring::Sample> samples) {
                          heard.assign_range(samples);
                          return std::vector<double>(samples.size());
                        },
                        true};
    start_best_of(script, reward, {.params = {.best_of = 2, .trim_to_sentence = trims}}, {})
        ->next();
    return heard;
  };
  using scoring::Sample;
  EXPECT_THAT(samples_with(false),
              ElementsAre(Sample{"Hi. And then", 0, true}, Sample{"And then", -1, true}));
  EXPECT_THAT(samples_with(true),
              ElementsAre(Sample{"Hi.", 0, false}, Sample{"And then", -1, true}));
}

TEST(BestOf, WhenAllAreWantedTheyStreamAsTheyComeAndKeepTheirOrder) {
  const Outcome outcome = stream({"a", " b"}, 2, {0, 1});
  EXPECT_THAT(outcome.deltas, ElementsAre(Delta{0, "a"}, Delta{1, "b"}));
  EXPECT_THAT(outcome.texts(), ElementsAre("a", "b"));
  EXPECT_EQ(outcome.reply.ranked_by, "");
}

}  // namespace
}  // namespace paddock::worker
