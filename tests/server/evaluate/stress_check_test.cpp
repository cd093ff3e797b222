#include "server/evaluate/stress_check.h"

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <latch>
#include <nlohmann/json.hpp>

#include "base/strings.h"

namespace paddock::evaluate {
namespace {

using protocol::Reply;
using protocol::ReplyRequest;
using testing::ElementsAre;
using testing::HasSubstr;

// A model whose tokens are words, and whose prompt is the last message.
Reply answer(const ReplyRequest& request, const std::string& text = " Hello.") {
  Reply reply{.model_input = std::get<chat::Conversation>(request.input).messages.back().text};
  reply.candidates.assign(request.params.best_of, {.text = text, .score = -1});
  reply.usage.prompt_tokens =
      std::min<int64_t>(std::ssize(split(reply.model_input, ' ')), request.params.max_input_tokens);
  return reply;
}

std::string failure_of(const Ask& ask) {
  const StressReport report = stress_check(ask, {});
  return report.failure ? report.failure->what() : "none";
}

TEST(StressCheck, ReportsEveryRoundOfAHealthyModel) {
  std::vector<int> progress;
  const StressReport report =
      stress_check([](const ReplyRequest& request) { return answer(request); }, {},
                   {.on_progress = [&](int done, int total) { progress.push_back(total - done); }});
  EXPECT_FALSE(report.failure);
  EXPECT_THAT(report.warnings, testing::IsEmpty());
  EXPECT_EQ(report.sample_reply, "Hello.");
  EXPECT_THAT(progress, ElementsAre(11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0));

  Json json = to_json(report);
  EXPECT_EQ(json["requests"], 5);
  EXPECT_EQ(json["failed"], 0);
  EXPECT_EQ(json["percentiles"].size(), 12U);
  EXPECT_EQ(json["burst"]["requests"], 4);
  EXPECT_EQ(json["full_length"]["prompt_tokens"], 1024);
  EXPECT_EQ(json["non_ascii"]["requests"], 1);
}

TEST(StressCheck, SendsTheBurstAtOnceAndNeverAsksForTheCache) {
  std::atomic<int> calls = 0;
  std::latch together(4);
  const auto ask = [&](const ReplyRequest& request) {
    EXPECT_FALSE(request.cache_prompt);
    if (const int call = calls++; call >= 5 && call < 9) together.arrive_and_wait();
    return answer(request);
  };
  EXPECT_EQ(failure_of(ask), "none");
}

TEST(StressCheck, StopsAtAFailureAndKeepsItsCause) {
  int calls = 0;
  const auto ask = [&](const ReplyRequest& request) {
    if (++calls == 3) fail(ErrorKind::Unavailable, "it crashed");
    return answer(request);
  };
  const StressReport report = stress_check(ask, {});
  EXPECT_EQ(calls, 3);
  EXPECT_EQ(report.failure.value().kind(), ErrorKind::Unavailable);
  EXPECT_STREQ(report.failure->what(), "serial request 3 of 5 failed: it crashed");
  EXPECT_EQ(report.serial.failed, 1);
  EXPECT_EQ(report.serial.seconds.value().count, 2);
  EXPECT_EQ(to_json(report)["burst"]["mean"], nullptr);
}

TEST(StressCheck, FailsUnhealthyRepliesWithTheReason) {
  EXPECT_THAT(failure_of([](const auto& request) { return answer(request, " \n"); }),
              HasSubstr("all empty"));
  EXPECT_THAT(failure_of([](const auto& request) { return answer(request, "a\uFFFD\uFFFD"); }),
              HasSubstr("not text"));
  EXPECT_THAT(failure_of([](const auto&) { return Reply{.candidates = {{"one"}}}; }),
              HasSubstr("1 candidates where best_of asks for 8"));
  const auto unscored = [](const ReplyRequest& request) {
    Reply reply = answer(request);
    reply.candidates.back().score = NAN;
    return reply;
  };
  EXPECT_THAT(failure_of(unscored), HasSubstr("NaN"));
}

TEST(StressCheck, WarnsOfLesserFaults) {
  const auto ask = [](const ReplyRequest& request) {
    Reply reply = answer(request, request.seed == 0 ? "" : "Hello.");
    std::erase_if(reply.model_input, [](unsigned char byte) { return byte > 127; });
    reply.usage.prompt_tokens += 1;
    return reply;
  };
  const StressReport report = stress_check(ask, {});
  EXPECT_FALSE(report.failure);
  EXPECT_EQ(report.sample_reply, "Hello.");
  EXPECT_THAT(report.warnings,
              ElementsAre(HasSubstr("1 of the model's 5"), HasSubstr("1025 tokens"),
                          HasSubstr("did not reach the prompt")));
}

}  // namespace
}  // namespace paddock::evaluate
