#include "server/evaluate/profiler.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <latch>
#include <random>
#include <ranges>

#include "base/strings.h"
#include "server/evaluate/profile_prompts.h"
#include "server/evaluate/profile_report.h"
#include "server/evaluate/simulated_server.h"
#include "support/errors.h"

namespace paddock::evaluate {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

SimulatedServer server_of(size_t slots, double seconds) {
  SimulatedServer server;
  server.slots = slots;
  server.service_time = [seconds] { return seconds; };
  return server;
}

Json profile_of(SimulatedServer server, const ProfileOptions& options = {}) {
  return to_json(report_of(run_profile(server, options), {}, options));
}

std::vector<int> column(const Json& report, const char* name) {
  std::vector<int> values;
  for (const Json& level : report["latencies"]) values.push_back(level[name]);
  return values;
}

Json report_of_means(const std::vector<std::pair<int, double>>& means) {
  Profile profile;
  for (const auto& [clients, mean] : means) profile.curve.push_back({clients, 200, mean});
  return to_json(report_of(profile, {}, {}));
}

// The batch sizes and mean latencies of three public Chaiverse cards.
TEST(ProfileReport, GivesTheThroughputOfTheReferenceCards) {
  const Json persona = report_of_means({{1, 1.8351518547534942},
                                        {3, 2.7003702616691587},
                                        {5, 3.509614577293396},
                                        {6, 3.896803148984909},
                                        {8, 4.738582321405411},
                                        {10, 5.6792554712295535}});
  const Json chatml = report_of_means({{1, 1.8724829041957856},
                                       {3, 2.75678426861763},
                                       {5, 3.5611101281642914},
                                       {6, 3.9384470450878144},
                                       {8, 4.771060779094696},
                                       {10, 5.694740446805954}});
  const Json long_replies = report_of_means({{1, 3.72273331284523},
                                             {2, 4.590703434944153},
                                             {3, 5.408346374034881},
                                             {5, 7.160032634735107}});
  EXPECT_EQ(persona["throughput_3p7s"], 1.48);
  EXPECT_EQ(chatml["throughput_3p7s"], 1.45);
  EXPECT_EQ(long_replies["throughput_3p7s"], nullptr);
  EXPECT_EQ(long_replies["not_measured"]["throughput_3p7s"],
            "3.7 s is outside the measured range: the smallest batch, of 1, took 3.72 s");
}

TEST(Profiler, IsWithinThreePercentOfAServerWithKnownServiceTimes) {
  for (const size_t slots : {1, 2, 3, 4, 8, 16, 50}) {
    for (const double seconds : {0.2, 0.5, 0.75, 1.3, 2.0, 3.5}) {
      for (const bool notices_hang_ups : {true, false}) {
        const double truth = static_cast<double>(slots) / seconds;
        if (truth > 130) continue;  // past the most clients
        SimulatedServer server = server_of(slots, seconds);
        server.notices_hang_ups = notices_hang_ups;
        const Json report = profile_of(server);
        EXPECT_NEAR(report["targets"][0]["throughput"], truth, 0.03 * truth)
            << slots << " slots of " << seconds << " s: " << report["latencies"];
      }
    }
  }
}

TEST(Profiler, TakesAboutAMinuteOnAServerThatBatchesLikeASmallModel) {
  SimulatedServer server = server_of(1000, 0.75);
  server.slowdown = [](double requests) { return 0.3 + 0.7 * requests; };
  const Json report = profile_of(server);
  EXPECT_NEAR(report["targets"][0]["batch_size"], (3.7 / 0.75 - 0.3) / 0.7, 1e-6);
  EXPECT_THAT(column(report, "batch_size"), ElementsAre(1, 4, 6, 7));
  EXPECT_NEAR(report["seconds"], 60, 15);
}

TEST(Profiler, GivesAnIntervalThatCoversTheTruthWhenTimesVary) {
  std::mt19937_64 random(1);
  int covered = 0;
  for (int trial = 0; trial < 100; ++trial) {
    SimulatedServer server = server_of(2, 0);
    server.service_time = [&] { return 0.35 + 0.3 * static_cast<double>(random() % 1000) / 999; };
    const Json target = profile_of(server)["targets"][0];
    if (target["lo95"] <= 4 && 4 <= target["hi95"]) ++covered;
  }
  EXPECT_GE(covered, 88);
}

TEST(Profiler, ClosesInOnEveryTargetAndPricesAThousandReplies) {
  const Json report =
      profile_of(server_of(2, 0.25), {.targets = {0.1, 1.1, 2.1}, .hourly_price = 3.6});
  EXPECT_THAT(report["targets"][0]["not_measured"].get<std::string>(), HasSubstr("smallest batch"));
  EXPECT_NEAR(report["targets"][1]["cost_per_1000_replies"], 0.125, 0.002);
  EXPECT_THAT(column(report, "batch_size"), testing::IsSupersetOf({8, 9, 16, 17}));
  EXPECT_THAT(report["not_measured"]["throughput_3p7s"].get<std::string>(), HasSubstr("largest"));
}

TEST(Profiler, RunsExactlyTheLevelsAndSamplesThatItIsGiven) {
  const Json report = profile_of(server_of(1, 1), {.samples = 200, .levels = {1, 5, 10}});
  EXPECT_THAT(column(report, "batch_size"), ElementsAre(1, 5, 10));
  EXPECT_THAT(column(report, "n"), Each(200));
  EXPECT_EQ(report["latencies"][2]["latency_p90"], 10);
  EXPECT_EQ(report["n"], 600);
}

TEST(Profiler, EndsGivenLevelsAtTheCutoffAndAddsSomeNearTheTarget) {
  const Json report =
      profile_of(server_of(1, 0.5), {.samples = 30, .levels = {1, 5, 10, 15, 20}, .cutoff = 4});
  EXPECT_THAT(column(report, "batch_size"), ElementsAre(1, 5, 7, 8, 10));
}

TEST(Profiler, StaysUnderAFullQueue) {
  SimulatedServer server = server_of(1, 0.1);
  server.max_requests = 40;
  EXPECT_EQ(profile_of(server)["throughput_3p7s"], 10);

  server.max_requests = 20;
  const Json report = profile_of(server);
  EXPECT_EQ(report["throughput_3p7s"], nullptr);
  EXPECT_THAT(report["warnings"][0].get<std::string>(), HasSubstr("failed: it is full"));
}

TEST(Profiler, KeepsItsLevelsAfterAFailureButThrowsAtTheFirst) {
  SimulatedServer server = server_of(1, 0.1);
  server.refusal = ErrorKind::Unavailable;
  server.max_requests = 10;
  EXPECT_THAT(column(profile_of(server), "batch_size"), ElementsAre(1, 4));
  server.max_requests = 0;
  EXPECT_THAT([&] { profile_of(server); }, fails_with(ErrorKind::Unavailable, "it is full"));
}

TEST(Profiler, GivesUpOnAServerThatNeverAnswers) {
  const Json report = profile_of(server_of(1, 1e9));
  EXPECT_TRUE(report["latencies"].empty());
  EXPECT_EQ(report["not_measured"]["throughput_3p7s"],
            "a batch of 1 was given up after 600 s in all");
}

TEST(ProfileReport, WarnsWhereTheServerDidLessThanWasAsked) {
  SimulatedServer server = server_of(1, 2);
  EXPECT_TRUE(profile_of(server)["warnings"].empty());
  server.usage = {512, 256, 80};
  EXPECT_THAT(profile_of(server)["warnings"].get<std::vector<std::string>>(),
              ElementsAre(HasSubstr("512 tokens, not 1024"), HasSubstr("50%"),
                          HasSubstr("10 tokens for each")));
}

TEST(ProfilePrompts, DifferAndForbidEveryShortcut) {
  protocol::ReplyRequest settings;
  settings.params.stopping_words = {{"\n"}};
  const protocol::ReplyRequest request = full_length_request(settings);
  EXPECT_EQ(split(std::get<chat::Conversation>(request.input).messages[0].text, ' ').size(), 1024U);
  EXPECT_NE(request.input, full_length_request(settings).input);
  EXPECT_TRUE(request.ignore_eos && !request.cache_prompt);
  EXPECT_TRUE(request.params.stopping_words->empty());
}

TEST(ThreadedLoad, RunsRequestsAtOnceAndForgetsThoseThatItHangsUpOn) {
  std::latch all_sent(3);
  std::atomic<int> arrivals = 0;
  const auto load = make_threaded_load([&](const std::stop_token& stop) -> protocol::Usage {
    all_sent.arrive_and_wait();
    if (++arrivals > 1) sleep_for(std::chrono::hours(1), stop);
    fail(ErrorKind::Busy, "no");
  });
  for (const int client : {0, 1, 2}) load->send(client);
  EXPECT_EQ(load->await(std::chrono::minutes(1))->failure->kind(), ErrorKind::Busy);
  load->hang_up();
  EXPECT_FALSE(load->await(Seconds(0)));
}

}  // namespace
}  // namespace paddock::evaluate
