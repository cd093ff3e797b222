// Built only with the llama.cpp module.

#include "base/os/shared_library.h"
#include "model/backend/backend.h"
#include "model/backend/random_gguf.h"
#include "model/cpu/decoder_contract.h"

namespace paddock::cpu {
namespace {

// On the GPU, if there is one.
std::unique_ptr<engine::Decoder> load_on_llama(const RandomModel& model, ThreadPool& pool,
                                               const DecoderOptions& options) {
  const TemporaryFolder folder;
  const Path module = program_folder().parent_path() / "paddock-llama.so";
  return backend::Backend({backend::Engine::LlamaCpp}, pool, &backend::load_libllama(module))
      .load_decoder(*backend::as_gguf(model, folder.path() / "model.gguf"), options);
}

INSTANTIATE_TEST_SUITE_P(LlamaCpp, DecoderContract,
                         testing::Values(EngineUnderTest{load_on_llama, 0.01F}));

TEST(Libllama, ALoadThatFailsGivesItsOwnReason) {
  ThreadPool pool(1);
  RandomModel model(RandomModel::Style::Gpt2);
  model.remove("blk.1.ffn_up.weight");
  EXPECT_THAT([&] { load_on_llama(model, pool, {.kv_budget_bytes = 1 << 20}); },
              fails_with(ErrorKind::Invalid, "blk.1.ffn_up.weight"));
}

}  // namespace
}  // namespace paddock::cpu
