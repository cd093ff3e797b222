#include "model/backend/backend.h"

#include <gmock/gmock.h>

#include "model/backend/random_gguf.h"
#include "support/errors.h"

namespace paddock::backend {
namespace {

using cpu::RandomModel;
using testing::ElementsAre;

std::vector<llama::Gpu> two_gpus() { return {{"CUDA0", "NVIDIA L40S"}, {"CUDA1", "NVIDIA L40S"}}; }

TEST(Placement, AutoTakesLlamaCppOnlyForAGpu) {
  EXPECT_EQ(to_string(place({Engine::Auto}, {})), "native on the CPU");
  EXPECT_EQ(to_string(place({Engine::Auto}, two_gpus())), "llama.cpp on 2 x NVIDIA L40S");
  EXPECT_EQ(to_string(place({Engine::Auto, {"cpu"}}, two_gpus())), "native on the CPU");
  EXPECT_EQ(to_string(place({Engine::Native}, two_gpus())), "native on the CPU");
  EXPECT_EQ(to_string(place({Engine::LlamaCpp}, {})), "llama.cpp on the CPU");
  EXPECT_EQ(to_string(place({Engine::LlamaCpp, {}, 0}, two_gpus())), "llama.cpp on the CPU");
}

TEST(Placement, AGpuThatIsAskedForIsNeverSilentlyReplaced) {
  EXPECT_THAT([] { place({Engine::Auto, {"CUDA2"}}, two_gpus()); },
              fails_with(ErrorKind::Invalid, "cpu, CUDA0 (NVIDIA L40S), CUDA1"));
  EXPECT_THAT([] { place({Engine::Auto, {}, 10}, {}); }, fails_with(ErrorKind::Invalid, "no GPU"));
  EXPECT_THAT([] { place({Engine::Native, {"CUDA0"}}, two_gpus()); },
              fails_with(ErrorKind::Invalid, "--engine llama.cpp"));
}

// Stands for GPUs that the test machine lacks, and for their running out of memory.
class FailingGpus final : public llama::Libllama {
 public:
  std::vector<llama::Gpu> gpus() const override { return two_gpus(); }

  std::unique_ptr<llama::LlamaContext> load(const llama::LlamaOptions& options) const override {
    asked = options;
    return std::make_unique<Context>(truncations);
  }

  mutable llama::LlamaOptions asked;
  mutable std::vector<std::pair<int, size_t>> truncations;

 private:
  class Context final : public llama::LlamaContext {
   public:
    explicit Context(std::vector<std::pair<int, size_t>>& truncations)
        : truncations_(truncations) {}

    size_t max_sequences() const override { return 2; }
    void share(int /*from*/, int /*to*/) override {}
    void truncate(int sequence, size_t length) override {
      truncations_.emplace_back(sequence, length);
    }
    float* logits(std::span<const llama::LlamaToken> /*tokens*/) override {
      throw std::runtime_error("out of memory");
    }
    float* hidden_states(std::span<const llama::LlamaToken> tokens) override {
      return logits(tokens);
    }

   private:
    std::vector<std::pair<int, size_t>>& truncations_;
  };
};

class OnGpus : public testing::Test {
 protected:
  std::unique_ptr<weights::Model> model() {
    return as_gguf({RandomModel::Style::Gpt2, weights::WeightType::F32, shape},
                   folder.path() / "model.gguf");
  }

  std::unique_ptr<engine::Decoder> load(const Choice& choice) {
    return Backend(choice, pool, &library).load_decoder(*model(), {.kv_budget_bytes = 51'200});
  }

  TemporaryFolder folder;
  ThreadPool pool{1};
  FailingGpus library;
  weights::Architecture shape = RandomModel::shape_of(RandomModel::Style::Gpt2);
};

TEST_F(OnGpus, TheChosenDevicesLayersAndBudgetReachTheLibrary) {
  load({Engine::Auto, {"cuda1"}, 7});
  EXPECT_THAT(library.asked.gpu_ids, ElementsAre("CUDA1"));
  EXPECT_EQ(library.asked.gpu_layers, 7);
  EXPECT_EQ(library.asked.cells, 100);
}

TEST_F(OnGpus, AFailedStepIsUndone) {
  const auto decoder = load({Engine::Auto});
  const std::vector<Token> tokens{1, 2};
  const engine::Extension extension{decoder->create(), tokens};
  EXPECT_THAT([&] { decoder->forward({&extension, 1}, engine::Output::Logits); },
              fails_with(ErrorKind::Unavailable, "out of memory"));
  EXPECT_THAT(library.truncations, ElementsAre(std::pair(0, 0)));
  EXPECT_EQ(decoder->capacity().free_pages, 100);
}

TEST_F(OnGpus, ASequencesNumberIsUsedAgain) {
  const auto decoder = load({Engine::Auto});
  const engine::SequenceId first = decoder->create();
  const engine::SequenceId second = decoder->fork(first);
  EXPECT_THAT([&] { decoder->create(); }, fails_with(ErrorKind::Busy, "2 sequences"));
  decoder->release(first);
  EXPECT_EQ(decoder->fork(second), first);
}

TEST_F(OnGpus, TheContextEndsWithASlidingWindow) {
  shape.sliding_windows = {0, 40};
  EXPECT_EQ(load({Engine::Auto})->context_length(), 40);
}

TEST_F(OnGpus, AModelThatLlamaCppWouldGetWrongStaysNativeOrIsRefused) {
  shape.activation = weights::Activation::Silu;
  EXPECT_EQ(Backend({Engine::Auto}, pool, &library).placement_of(*model()).engine, Engine::Native);
  EXPECT_THAT([&] { load({Engine::LlamaCpp}); }, fails_with(ErrorKind::Invalid, "activation"));
}

}  // namespace
}  // namespace paddock::backend
