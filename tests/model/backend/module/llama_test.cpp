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

TEST(Libllama, ASavedSequenceComesBackIntoScatteredCells) {
  ThreadPool pool(1);
  const RandomModel model(RandomModel::Style::Gpt2);
  for (const KvType type : {KvType::F16, KvType::F32}) {
    const size_t cell_bytes = load_on_llama(model, pool, {1 << 20, type})->capacity().page_bytes;
    const auto decoder = load_on_llama(model, pool, {256 * cell_bytes, type});
    const Tokens text = random_tokens(101);
    const engine::SequenceId first = decoder->create();
    extend(*decoder, first, Tokens(text.begin(), text.end() - 1), 0);
    const engine::SavedSequence saved = decoder->save(first).value();
    const Vector expected = extend(*decoder, first, Tokens{text.back()}).front();
    decoder->release(first);

    const std::array turns{decoder->create(), decoder->create()};
    for (size_t i = 0; i < 32; ++i) extend(*decoder, turns.at(i % 2), random_tokens(8, i), 0);
    EXPECT_FALSE(decoder->restore(saved));
    decoder->release(turns[0]);
    EXPECT_THAT(extend(*decoder, decoder->restore(saved).value(), Tokens{text.back()}).front(),
                testing::Pointwise(testing::FloatNear(0.02F), expected));
  }
}

// As ggml's CUDA back end ends: it logs the cause, and aborts with two words.
void fail_like_cuda() {
  const Path module = program_folder().parent_path() / "paddock-llama.so";
  backend::load_libllama(module);
  constexpr int kErrorLevel = 4;
  reinterpret_cast<void (*)(int, const char*, ...)>(load_symbol(module, "ggml_log_internal"))(
      kErrorLevel, "CUDA error: out of memory\n  current device: 0\n");
  reinterpret_cast<void (*)(const char*, int, const char*, ...)>(load_symbol(module, "ggml_abort"))(
      "ggml-cuda.cu", 97, "CUDA error");
}

TEST(LibllamaDeathTest, AnAbortEndsWithItsCause) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(fail_like_cuda(), "llama.cpp aborted: CUDA error: out of memory .*CUDA error.\n$");
}

}  // namespace
}  // namespace paddock::cpu
