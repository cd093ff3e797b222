#include "model/vllm/plan.h"

#include "support/errors.h"

namespace paddock::vllm {
namespace {

constexpr uint64_t kGb = 1'000'000'000;

std::vector<GpuInfo> cards(int count) {
  std::vector<GpuInfo> gpus;
  gpus.reserve(count);
  for (int i = 0; i < count; ++i) {
    gpus.push_back({.id = fmt::format("CUDA{}", i), .name = "L40S", .memory_bytes = 48 * kGb});
  }
  return gpus;
}

Artifact weighing(uint64_t bytes) {
  return {.manifest = {.model = {.kv_values_per_token = 4096}, .weight_bytes = bytes}};
}

TEST(Plan, TakesANumberOfGpusThatCanDivideTheHeads) {
  EXPECT_EQ(choose_gpus({}, cards(0)).size(), 0);
  EXPECT_EQ(choose_gpus({}, cards(3)).size(), 2);
  EXPECT_EQ(choose_gpus({"CPU"}, cards(3)).size(), 0);
  EXPECT_EQ(choose_gpus({"cuda2", "CUDA2"}, cards(3)), std::vector{cards(3)[2]});
  EXPECT_THAT([] { choose_gpus({"CUDA1"}, cards(1)); },
              fails_with(ErrorKind::Invalid, "cpu, CUDA0 (L40S)"));
}

TEST(Plan, TheModelAndItsRewardModelTogetherKeepToTheLimit) {
  const Plan plan =
      make_plan(weighing(15 * kGb), weighing(kGb), {.gpu_memory_bytes = 20 * kGb}, cards(2), {});
  EXPECT_EQ(plan.chat->gpu_memory_bytes + plan.reward->gpu_memory_bytes, 20 * kGb);
  EXPECT_GT(plan.reward->gpu_memory_bytes, kGb + *plan.reward->kv_memory_bytes);
  EXPECT_EQ(plan.reward->gpus, cards(1));
  EXPECT_FALSE(plan.chat->kv_memory_bytes);
}

TEST(Plan, WeightsThatCannotFitAreRefusedBeforeTheyAreLoaded) {
  EXPECT_THAT([] { make_plan(weighing(47 * kGb), {}, {}, cards(1), {}); },
              fails_with(ErrorKind::Invalid, "smaller profile or more GPUs"));
  EXPECT_TRUE(make_plan(weighing(47 * kGb), {}, {}, cards(2), {}).chat);
}

TEST(Plan, OnTheCpuTheCacheIsAlwaysBounded) {
  EXPECT_EQ(make_plan(weighing(kGb), {}, {}, {}, {}).chat->kv_memory_bytes, 16384 * 8192);
}

TEST(Plan, ARecurrentModelRunsNoMoreSequencesThanItsCacheHasStatesFor) {
  Artifact hybrid = weighing(20 * kGb);
  hybrid.manifest.model.state_bytes_per_sequence = kGb / 10;
  EXPECT_EQ(max_sequences(*make_plan(hybrid, {}, {}, cards(1), 4 * kGb).chat), 40);
  EXPECT_EQ(max_sequences(*make_plan(hybrid, {}, {}, cards(1), {}).chat), 202);
  EXPECT_EQ(max_sequences(*make_plan(hybrid, {}, {}, cards(2), {}).chat), 256);
}

TEST(Launch, FollowsTheAdminsLimitOfSequencesHoweverItIsSpelt) {
  EXPECT_EQ(max_sequences({.gpus = cards(1)}), 256);
  EXPECT_EQ(max_sequences({.arguments = {"--max-num-seqs=512"}}), 512);
  EXPECT_EQ(max_sequences({.arguments = {"--max_num_seqs", "32", "--enforce-eager"}}), 32);
}

}  // namespace
}  // namespace paddock::vllm
