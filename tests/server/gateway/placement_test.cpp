#include "server/gateway/budget/placement.h"

#include <gmock/gmock.h>

#include <random>

#include "domain/protocol/engines/kv_budget.h"
#include "server/gateway/budget/footprint.h"
#include "server/gateway/model_sizes.h"

namespace paddock::gateway {
namespace {

using artifacts::Container;
using testing::ElementsAre;
using Use = Resident::Use;

std::vector<GpuRoom> rooms_of(size_t count, uint64_t budget = 100) {
  return {count, GpuRoom{"card", budget}};
}

GpuNeeds needing(uint64_t weights, GpuNeeds::Split split = GpuNeeds::Split::Tensors) {
  return {split, weights, 10, 2, 8, 32};
}

Resident resident(std::vector<uint64_t> gpu_bytes, Use use, int last_used = 0) {
  return {1, use, Seconds(last_used), std::move(gpu_bytes)};
}

size_t gpus_taken(const GpuNeeds& needs, const std::vector<GpuRoom>& rooms) {
  const std::optional<Placement> placement = place_on_gpus(needs, rooms);
  return placement ? rooms.size() - std::ranges::count(placement->gpu_bytes, 0) : 0;
}

TEST(GpuPlacement, TakesTheFewestGpusThatTheEngineCanSplitOver) {
  EXPECT_EQ(gpus_taken(needing(82), rooms_of(8)), 1);
  EXPECT_EQ(gpus_taken(needing(83), rooms_of(8)), 2);
  EXPECT_EQ(gpus_taken(needing(200), rooms_of(8)), 4);
  EXPECT_EQ(gpus_taken(needing(200), rooms_of(3)), 0);
  EXPECT_EQ(gpus_taken(needing(800), rooms_of(16)), 0);
  EXPECT_EQ(gpus_taken(needing(200, GpuNeeds::Split::Layers), rooms_of(8)), 3);
  GpuNeeds forced = needing(5);
  forced.gpus = 2;
  EXPECT_EQ(gpus_taken(forced, rooms_of(4)), 2);
  EXPECT_EQ(gpus_taken(forced, rooms_of(1)), 0);
}

TEST(GpuPlacement, SizesTheCacheByTheCardAlone) {
  const auto cache = [](uint64_t weights) {
    const std::vector residents{resident({70}, Use::Idle)};
    return place_on_gpus(needing(weights), rooms_of(1), residents).value().cache;
  };
  EXPECT_EQ(cache(5), 32);
  EXPECT_EQ(cache(25), 15);  // to keep within half
  EXPECT_EQ(cache(30), 32);
  EXPECT_EQ(cache(70), 20);
  EXPECT_EQ(cache(87), 3);
  EXPECT_FALSE(place_on_gpus(needing(89), rooms_of(1)));
}

TEST(GpuPlacement, PrefersAFreeGpuThenAnIdleWorkersThenABusyOnes) {
  const auto place = [](const std::vector<Resident>& residents) {
    return place_on_gpus(needing(8), rooms_of(2), residents).value();
  };
  const Placement beside = place({resident({60, 0}, Use::Idle), resident({0, 50}, Use::Busy)});
  EXPECT_THAT(beside.gpu_bytes, ElementsAre(0, 50));
  EXPECT_THAT(beside.evictions, ElementsAre());
  EXPECT_THAT(place({resident({10, 0}, Use::Idle)}).gpu_bytes, ElementsAre(0, 50));
  for (const auto& [first, second] : {std::pair(Use::Busy, Use::Idle), {Use::Spared, Use::Busy}}) {
    EXPECT_THAT(place({resident({60, 0}, first), resident({0, 90}, second)}).evictions,
                ElementsAre(1));
  }
  EXPECT_THAT(place({resident({60, 0}, Use::Idle, 9), resident({0, 60}, Use::Idle, 1)}).evictions,
              ElementsAre(1));
}

TEST(GpuPlacement, SplitsTensorsOnlyOverCardsOfOneKind) {
  const std::vector<GpuRoom> mixed{{"a", 100}, {"b", 100}, {"a", 100}};
  EXPECT_THAT(place_on_gpus(needing(100), mixed).value().gpu_bytes, ElementsAre(76, 0, 76));
}

TEST(GpuPlacement, LlamaCppTakesWholeCardsWhereEqualPartsDoNotFit) {
  const std::vector<GpuRoom> mixed{{"a", 100}, {"b", 40}};
  GpuNeeds needs = needing(110, GpuNeeds::Split::Layers);
  EXPECT_THAT(place_on_gpus(needs, mixed).value().gpu_bytes, ElementsAre(100, 40));
  needs.weights = 500;
  EXPECT_FALSE(place_on_gpus(needs, mixed));
  needs.is_partial = true;
  EXPECT_TRUE(place_on_gpus(needs, mixed));
}

TEST(GpuPlacement, NeverOverfillsAGpuNorEvictsFromAnother) {
  std::minstd_rand random(1);
  const std::vector<GpuRoom> rooms{{"a", 100}, {"a", 90}, {"b", 60}, {"a", 100}, {"a", 100}};
  std::vector<Resident> residents;
  for (int turn = 0; turn < 2000; ++turn) {
    const GpuNeeds needs = needing(1 + random() % (turn % 4 == 0 ? 300 : 30),
                                   static_cast<GpuNeeds::Split>(random() % 2));
    const Placement placement = place_on_gpus(needs, rooms, residents).value();
    for (const size_t i : placement.evictions) {
      bool shares = false;
      for (size_t gpu = 0; gpu < rooms.size(); ++gpu) {
        shares = shares || residents[i].on(gpu) * placement.gpu_bytes[gpu] != 0;
      }
      ASSERT_TRUE(shares);
      residents[i].gpu_bytes.clear();
    }
    std::erase_if(residents, [](const Resident& gone) { return gone.gpu_bytes.empty(); });
    residents.push_back(resident(placement.gpu_bytes, static_cast<Use>(random() % 4), turn));
    for (size_t gpu = 0; gpu < rooms.size(); ++gpu) {
      uint64_t taken = 0;
      for (const Resident& one : residents) taken += one.on(gpu);
      ASSERT_LE(taken, rooms[gpu].budget);
    }
  }
}

TEST(Footprint, CountsARewardModelsCacheAndVllmsOwnMemoryOnTheHost) {
  const auto gguf = sized(0.8, 28, Container::Gguf);
  EXPECT_EQ(weigh({}, {.reward = gguf}, {}, true).total(),
            kWorkerOverheadBytes + 800'000'000 + uint64_t{114'688} * 12'288);
  const Footprint on_cpu = weigh({}, {sized(1, 2)}, {}, false);
  EXPECT_FALSE(on_cpu.gpu);
  EXPECT_EQ(on_cpu.fixed, kWorkerOverheadBytes + 4 * kGb);
  EXPECT_EQ(on_cpu.cache, 8192 * protocol::kUsualKvTokens);
}

TEST(Footprint, LlamaCppIsOnTheGpuOnlyIfTheBuildAndTheSettingsPutItThere) {
  using enum protocol::Engine;
  const auto is_on_gpu = [](const GpuOptions& gpus, protocol::Engine asked = Auto) {
    const Manifests manifests{sized(5, 32, Container::Gguf)};
    return weigh({{.engine = asked}}, manifests, {.gpus = gpus}, true).gpu.has_value();
  };
  EXPECT_TRUE(is_on_gpu({.has_llama = true}));
  EXPECT_TRUE(is_on_gpu({.engine = Native, .has_llama = true}, LlamaCpp));
  EXPECT_FALSE(is_on_gpu({}));
  EXPECT_FALSE(is_on_gpu({.has_llama = true}, Native));
  EXPECT_FALSE(is_on_gpu({.engine = Native, .has_llama = true}));
  EXPECT_FALSE(is_on_gpu({.layers = 0, .has_llama = true}));
}

TEST(Footprint, OnLlamaCppTheGpuHasTheBuffersAndTheRewardModelWithItsCache) {
  const Manifests manifests{sized(5, 32, Container::Gguf), sized(0.8, 28, Container::Gguf)};
  const GpuNeeds gpu = weigh({}, manifests, {.gpus = {.has_llama = true}}, true).gpu.value();
  EXPECT_EQ(gpu.weights, 5'800'000'000 + uint64_t{114'688} * 12'288);
  EXPECT_EQ(gpu.overhead, 2 * kGb);
}

}  // namespace
}  // namespace paddock::gateway
