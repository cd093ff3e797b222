#include "model/backend/backend.h"

#include <gmock/gmock.h>

#include "model/backend/random_gguf.h"
#include "support/errors.h"

namespace paddock::backend {
namespace {

using cpu::RandomModel;
using testing::ElementsAre;
using testing::HasSubstr;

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

TEST(Placement, TheMachinesNameForACardMeansThatCard) {
  const std::vector<GpuInfo> machine{{.id = "CUDA0", .pci_address = "0000:3b:00.0"}};
  for (const char* own_name : {"CUDA1", "Vulkan1"}) {
    const std::vector<llama::Gpu> present{{"CUDA0", "fast", "0000:5E:00.0"},
                                          {own_name, "slow", "0000:3B:00.0"}};
    EXPECT_EQ(place({Engine::Auto, {"cuda0"}}, present, machine).gpus.at(0).id, own_name);
  }
}

// Stands for GPUs that the test machine lacks, and for their running out of memory.
class FailingGpus final : public llama::Libllama {
 public:
  std::vector<llama::Gpu> gpus() const override { return present; }
  std::string startup_errors() const override { return errors; }

  std::unique_ptr<llama::LlamaContext> load(const llama::LlamaOptions& options) const override {
    asked = options;
    return std::make_unique<Context>(truncations);
  }

  std::vector<llama::Gpu> present = two_gpus();
  std::string errors;
  mutable llama::LlamaOptions asked;
  mutable std::vector<std::pair<int, size_t>> truncations;

 private:
  class Context final : public llama::LlamaContext {
   public:
    explicit Context(std::vector<std::pair<int, size_t>>& truncations)
        : truncations_(truncations) {}

    size_t max_sequences() const override { return 256; }
    std::vector<uint8_t> save(int /*sequence*/) override { return {}; }
    bool restore(int /*sequence*/, std::span<const uint8_t> /*saved*/) override { return false; }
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

  std::vector<std::string> warnings() {
    return Backend({Engine::Auto}, pool, &library).placement_of(*model()).warnings;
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
  for (int i = 2; i < 256; ++i) decoder->create();
  EXPECT_THAT([&] { decoder->create(); }, fails_with(ErrorKind::Busy, "256 sequences"));
  decoder->release(first);
  EXPECT_EQ(decoder->fork(second), first);
}

TEST_F(OnGpus, TheContextEndsWithASlidingWindow) {
  shape.sliding_windows = {0, 40};
  EXPECT_EQ(load({Engine::Auto})->context_length(), 40);
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("cut from 600 to 40 tokens")));
}

TEST_F(OnGpus, AGpuDecodesMoreRowsThanACpu) {
  EXPECT_EQ(load({Engine::Auto})->capacity().max_rows, 224);
  EXPECT_EQ(load({Engine::LlamaCpp, {"cpu"}})->capacity().max_rows, 64);
}

TEST_F(OnGpus, ARestoreThatFailsHoldsNoPages) {
  const auto decoder = load({Engine::Auto});
  EXPECT_FALSE(decoder->restore({.length = 10}));
  EXPECT_FALSE(decoder->restore({.length = 101}));
  EXPECT_EQ(decoder->capacity().free_pages, 100);
}

TEST_F(OnGpus, ACardWithoutKernelsIsRefusedAndOneWithOnlyPtxIsWarnedOf) {
  const auto on = [&](const char* name, int capability,
                      std::vector<int> built_for = {80, 86, 89, 120, 121}) {
    library.present = {{"CUDA0", name, "", capability, std::move(built_for)}};
    return warnings();
  };
  EXPECT_THAT([&] { on("T4", 75); }, fails_with(ErrorKind::Invalid, "no kernels for the T4"));
  EXPECT_THAT([&] { on("V100", 70); }, fails_with(ErrorKind::Invalid, "is 7.0, and they need 8.0"));
  EXPECT_THAT(on("A100", 80), ElementsAre(HasSubstr("only PTX for the A100")));
  EXPECT_THAT(on("H100", 90), ElementsAre(HasSubstr("only PTX for the H100")));
  EXPECT_THAT(on("L40S", 89), ElementsAre());
  EXPECT_THAT(on("A100", 80, {80}), ElementsAre());
}

TEST_F(OnGpus, ADriverThatFailsIsQuoted) {
  library.present.clear();
  library.errors = "CUDA driver version is insufficient";
  EXPECT_THAT(warnings(), ElementsAre("it runs on the CPU: " + library.errors));
  EXPECT_THAT([&] { load({Engine::Auto, {"CUDA0"}}); },
              fails_with(ErrorKind::Invalid, "version is insufficient"));
}

TEST_F(OnGpus, AModelThatLlamaCppWouldGetWrongStaysNativeOrIsRefused) {
  shape.activation = weights::Activation::Silu;
  const Placement placement =
      Backend({Engine::Auto, {"CUDA0"}}, pool, &library).placement_of(*model());
  EXPECT_EQ(placement.engine, Engine::Native);
  EXPECT_THAT(placement.warnings, ElementsAre(HasSubstr("it runs on the CPU")));
  EXPECT_THAT([&] { load({Engine::LlamaCpp}); }, fails_with(ErrorKind::Invalid, "activation"));
}

}  // namespace
}  // namespace paddock::backend
