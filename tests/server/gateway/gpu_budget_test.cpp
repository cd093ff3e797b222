#include <future>
#include <semaphore>

#include "base/log.h"
#include "server/gateway/gateway.h"
#include "server/gateway/model_sizes.h"
#include "server/gateway/pool.h"
#include "server/gateway/scripted_workers.h"
#include "support/databases.h"
#include "support/errors.h"
#include "support/threads.h"

namespace paddock::gateway {
namespace {

using submission::Record;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

class GpuBudget : public testing::Test {
 protected:
  GpuBudget() {
    log::configure(log::Level::Error, log::Format::Text);
    artifacts.manifests["reward"] = small_reward();
    workers.script = [this](const std::string&, const std::string& prompt) {
      if (prompt != "hold") return;
      arrived.release();
      released.acquire();
    };
  }

  void open(int count, GpuOptions gpus = {}) {
    const auto find_l40s = [this, count] {
      std::vector<GpuInfo> found;
      if (is_driver_down) return found;
      found.reserve(count);
      for (int i = 0; i < count; ++i) found.push_back(l40s(i));
      found[0].free_bytes -= held_by_others;
      return found;
    };
    if (!gpus.find) gpus.find = find_l40s;
    gpus.release_time = Seconds(0);
    options.gpus = std::move(gpus);
    gateway.emplace(*database, artifacts, workers, metrics, options);
  }

  Record add(const std::string& id, const artifacts::Manifest& manifest, bool has_reward = false) {
    artifacts.manifests[id] = manifest;
    Record record{.id = id, .status = submission::Status::Deployed};
    record.spec.engine = protocol::Engine::Vllm;
    record.outcome.model.artifact = id;
    if (has_reward) record.outcome.reward.artifact = "reward";
    return record;
  }

  std::string ask(const Record& target, const std::string& prompt = "hi",
                  const std::string& tenant = "") {
    const auto make_request = [&](protocol::ReplyRequest request) {
      request.input = prompt;
      return request;
    };
    return gateway->ask(target, {.make_request = make_request, .tenant = tenant})->reply.text();
  }

  std::future<std::string> hold(const Record& target) {
    auto reply = std::async(std::launch::async, [=, this] { return ask(target, "hold"); });
    arrived.acquire();
    return reply;
  }

  // The start of a worker whose name has `prefix` runs out of memory while this many others run.
  void run_out_of_memory(const std::string& prefix, size_t beside) {
    workers.on_start = [=, this](const std::string& worker) {
      if (!worker.starts_with(prefix) || workers.running().size() < beside) return;
      fail(ErrorKind::Invalid, "torch.OutOfMemoryError: CUDA out of memory");
    };
  }

  TemporaryFolder folder;
  std::unique_ptr<store::Database> database = open_test_database(folder.path());
  std::counting_semaphore<> arrived{0};
  std::counting_semaphore<> released{0};
  std::atomic<uint64_t> held_by_others = 0;
  std::atomic<bool> is_driver_down = false;
  WeightlessArtifacts artifacts;
  ScriptedWorkers workers;
  Metrics metrics;
  Options options{.memory_budget = 100 * kGb};
  std::optional<Gateway> gateway;
};

TEST_F(GpuBudget, A24BModelWithItsRewardModelFitsOneL40SWithALargeCache) {
  options.memory_budget = 12 * kGb;
  open(2);
  const deploy::ServiceLimits limits = workers.limits_of(ask(add("a", q4_24b(), true)));
  EXPECT_THAT(limits.devices, ElementsAre("CUDA0"));
  EXPECT_EQ(limits.kv_memory_mb, 10'737);  // 65,536 tokens
  EXPECT_THAT(limits.gpu_memory_mb, testing::AllOf(testing::Gt(31'000), testing::Lt(34'000)));
}

TEST_F(GpuBudget, Two8BModelsShareAnL40SAndAThirdEvictsTheLeastRecentlyUsed) {
  open(1);
  const Record a = add("a", q4_8b(), true);
  const Record b = add("b", f16_8b());
  for (const Record& target : {a, b, a}) ask(target);
  EXPECT_THAT(workers.running(), ElementsAre("a1", "b2"));
  ask(add("c", q4_8b()));
  EXPECT_THAT(workers.running(), ElementsAre("a1", "c3"));
  EXPECT_EQ(workers.max_at_once, 2);
}

TEST_F(GpuBudget, ALargeModelIsSplitAndEvictsFromEachOfItsGpus) {
  open(4);
  ask(add("a", q4_24b()));
  EXPECT_THAT(workers.limits_of(ask(add("b", q4_24b()))).devices, ElementsAre("CUDA1"));
  EXPECT_EQ(workers.limits_of(ask(add("c", f16_70b()))).devices.size(), 4);
  EXPECT_THAT(workers.running(), ElementsAre("c3"));
}

TEST_F(GpuBudget, TheHostsBudgetStillHolds) {
  options.memory_budget = 8 * kGb;
  open(2);
  ask(add("a", q4_8b()));
  ask(add("b", q4_8b()));
  EXPECT_THAT(workers.running(), ElementsAre("b2"));
}

TEST_F(GpuBudget, SettingsChooseTheGpusTheirNumberAndTheirBudget) {
  const Record a = add("a", q4_8b());
  open(4, {.memory_budget = 8 * kGb, .tensor_parallel = 2, .device = "cuda3, CUDA1"});
  const deploy::ServiceLimits limits = workers.limits_of(ask(a));
  EXPECT_THAT(limits.devices, ElementsAre("CUDA1", "CUDA3"));
  EXPECT_EQ(limits.gpu_memory_mb, 8000);
  open(1, {.tensor_parallel = 2});
  EXPECT_THAT([&] { ask(a); }, fails_with(ErrorKind::Invalid, "has only one GPU"));
  open(1, {.memory_budget = 8 * kGb});
  EXPECT_THAT([&] { ask(a); }, fails_with(ErrorKind::Invalid, "workers may take 8.0 GB of CUDA0"));
  open(1, {.device = "cpu"});
  EXPECT_THAT(workers.limits_of(ask(a)).devices, ElementsAre());
}

TEST_F(GpuBudget, OnAClusterTheServersOwnGpusDoNotCount) {
  workers.is_cluster = true;
  open(1);
  EXPECT_THAT(workers.limits_of(ask(add("a", q4_8b()))).devices, ElementsAre());
}

TEST_F(GpuBudget, MindsWhatOtherProgramsHoldAtEachStart) {
  open(1);
  const Record a = add("a", q4_24b());
  EXPECT_GT(gateway->memory_budget(), 0);  // it finds the GPU empty
  held_by_others = 40 * kGb;
  EXPECT_THAT([&] { ask(a); }, fails_with(ErrorKind::Unavailable, "other programs hold 40"));
  held_by_others = 0;
  EXPECT_EQ(ask(a), "a1");
}

TEST_F(GpuBudget, AStartThatRunsOutOfMemoryEvictsIdleWorkersButNotBusyOnes) {
  open(1);
  const Record a = add("a", sized(1, 2));
  const Record b = add("b", sized(1, 2));
  const Record c = add("c", sized(1, 2));
  run_out_of_memory("c", 2);
  ask(a);
  auto held = hold(b);
  EXPECT_EQ(ask(c), "c4");
  EXPECT_THAT(workers.running(), ElementsAre("b2", "c4"));
  released.release();
  EXPECT_EQ(held.get(), "b2");
}

TEST_F(GpuBudget, AStartThatRunsOutOfMemoryOnAnEmptyGpuFailsWithThatError) {
  open(1);
  run_out_of_memory("b", 0);
  ask(add("a", q4_8b()));
  const Record b = add("b", q4_8b());
  EXPECT_THAT([&] { ask(b); }, fails_with(ErrorKind::Invalid, "CUDA out of memory"));
  EXPECT_EQ(workers.starts, 3);
}

TEST_F(GpuBudget, AModelThatNeverLoadsClearsTheGpuOnceAndNeverOfAnotherOwner) {
  open(1);
  run_out_of_memory("c", 0);
  const Record own = add("b", sized(1, 2));
  const Record broken = add("c", sized(1, 2));
  ask(add("a", sized(1, 2)), "hi", "owner:other");
  for (int attempt = 0; attempt < 3; ++attempt) {
    ask(own);
    EXPECT_THAT([&] { gateway->warm(broken, {}); }, fails_with(ErrorKind::Invalid, "of memory"));
  }
  EXPECT_THAT(workers.running(), ElementsAre("a1", "b6"));
}

TEST_F(GpuBudget, AWorkerThatOutgrewItsEstimateIsEvictedAndNotTakenForAnotherProgram) {
  open(1);
  const int estimate = workers.limits_of(ask(add("a", q4_24b()))).gpu_memory_mb;
  held_by_others = estimate * uint64_t{1'000'000} + 3 * kGb;
  const Record b = add("b", sized(41, 40));
  EXPECT_THAT([&] { ask(b, "hi", "owner:other"); }, fails_with(ErrorKind::Unavailable, "programs"));
  EXPECT_EQ(ask(b), "b2");
}

TEST_F(GpuBudget, GpusThatAppearLaterAreUsed) {
  is_driver_down = true;
  open(1);
  EXPECT_THAT(workers.limits_of(ask(add("a", sized(1, 2)))).devices, ElementsAre());
  is_driver_down = false;
  EXPECT_THAT(workers.limits_of(ask(add("b", q4_8b()))).devices, ElementsAre("CUDA0"));
}

TEST_F(GpuBudget, ASlowLoadKeepsNobodyFromAnotherGpuAndUsersOfItsOwnAreToldInTime) {
  options.room_timeout = Seconds(0.2);
  open(2, {.find = [] {
         GpuInfo small = l40s(1);
         small.name = "NVIDIA L4";
         small.memory_bytes = small.free_bytes = 24 * kGb;
         return std::vector{l40s(0), small};
       }});
  const Record a = add("a", sized(35, 40));
  const Record b = add("b", sized(35, 40));
  const Record c = add("c", q4_8b());
  workers.on_start = [this](const std::string& worker) {
    if (worker != "a1") return;
    arrived.release();
    released.acquire();
  };
  auto loading = std::async(std::launch::async, [&] { return ask(a); });
  arrived.acquire();
  [[maybe_unused]] auto check = std::async(std::launch::async, [&] { return ask(b); });
  EXPECT_THAT([&] { ask(b, "hi", "owner:app"); }, fails_with(ErrorKind::Busy, "room_timeout"));
  EXPECT_NO_THROW(ask(c, "hi", "owner:app"));
  released.release();
  EXPECT_EQ(loading.get(), "a1");
}

TEST(Replica, KeepsItsPlaceWhileInUseForAsLongAsItTookToLoad) {
  Replica replica{.state = Replica::State::Ready,
                  .last_used = Seconds(130),
                  .ready_since = Seconds(100),
                  .load_time = Seconds(40)};
  EXPECT_TRUE(replica.has_its_turn(Seconds(139), Seconds(60)));
  EXPECT_FALSE(replica.has_its_turn(Seconds(131), Seconds(30)));
  replica.last_used = Seconds(101);
  EXPECT_FALSE(replica.has_its_turn(Seconds(112), Seconds(60)));
  replica.in_flight.emplace_back();
  EXPECT_TRUE(replica.has_its_turn(Seconds(112), Seconds(60)));
  EXPECT_FALSE(replica.has_its_turn(Seconds(141), Seconds(60)));
}

TEST_F(GpuBudget, ARecurrentModelGetsRoomForItsSequencesStates) {
  open(1);
  artifacts::Manifest hybrid = sized(6, 8);
  const int plain = workers.limits_of(ask(add("a", hybrid))).kv_memory_mb;
  hybrid.model.state_bytes_per_sequence = 100'000'000;
  EXPECT_GE(workers.limits_of(ask(add("b", hybrid))).kv_memory_mb, plain + 3200);
}

TEST_F(GpuBudget, AnyOtherFailedStartEvictsNobody) {
  open(1);
  ask(add("a", q4_8b()));
  workers.starts_fail = true;
  const Record b = add("b", q4_8b());
  EXPECT_THAT([&] { ask(b); }, fails_with(ErrorKind::Invalid, "bad weights"));
  EXPECT_THAT(workers.running(), ElementsAre("a1"));
}

TEST_F(GpuBudget, SparesATenantThatIsWithinItsShareOfTheGpus) {
  open(2);
  ask(add("a", sized(25, 40)), "hi", "owner:modest");
  ask(add("b", sized(25, 40)), "hi", "owner:greedy");
  ask(add("c", sized(25, 40)), "hi", "owner:greedy");
  EXPECT_THAT(workers.running(), UnorderedElementsAre("a1", "c3"));
}

TEST_F(GpuBudget, AJobsRoomCountsUntilItEnds) {
  options.room_timeout = Seconds(0.01);
  open(1, {.has_llama = true});
  const Record a = add("a", q4_24b());
  auto room = gateway->reserve_for_job({.id = "job"}, 30 * kGb, {});
  EXPECT_TRUE(gateway->instances().empty());
  EXPECT_THAT([&] { ask(a); }, fails_with(ErrorKind::Busy, "memory budget of the GPUs"));
  room.reset();
  EXPECT_EQ(ask(a), "a1");
  EXPECT_EQ(gateway->traffic().begun, 1);
}

TEST_F(GpuBudget, AJobEvictsAnIdleWorkerAndDoesWithoutABusyOnesRoom) {
  open(1, {.has_llama = true});
  const Record a = add("a", q4_24b(), true);
  const Record job{.id = "job"};
  auto held = hold(a);
  EXPECT_FALSE(gateway->reserve_for_job(job, 20 * kGb, {}));
  released.release();
  held.get();
  EXPECT_FALSE(gateway->reserve_for_job(a, 20 * kGb, {}));  // for vLLM, the CPU measures the loss
  EXPECT_THAT(workers.running(), ElementsAre("a1"));
  EXPECT_TRUE(gateway->reserve_for_job(job, 20 * kGb, {}));
  EXPECT_THAT(workers.running(), ElementsAre());
}

TEST_F(GpuBudget, AJobDoesWithoutTheRoomOfAnotherOwnerWhoIsBetweenTwoRequests) {
  open(1, {.has_llama = true});
  ask(add("a", q4_8b()), "hi", "owner:other");
  EXPECT_FALSE(gateway->reserve_for_job({.id = "job"}, 35 * kGb, {}));
}

TEST_F(GpuBudget, AnswersEverybodyWhileModelsTakeTurnsOnGpus) {
  const std::array models{add("a", sized(25, 40)), add("b", sized(25, 40)), add("c", sized(60, 2))};
  open(2);
  on_threads(4, [&](int thread) {
    for (int turn = 0; turn < 9; ++turn) {
      const Record& target = models[(thread + turn) % models.size()];
      EXPECT_THAT(ask(target), testing::StartsWith(target.id));
    }
  });
}

}  // namespace
}  // namespace paddock::gateway
