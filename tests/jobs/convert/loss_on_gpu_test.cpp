#include <gmock/gmock.h>

#include "jobs/convert/loss.h"
#include "model/backend/random_gguf.h"
#include "support/errors.h"

namespace paddock::convert {
namespace {

// Stands for a GPU on which no model loads.
class UnusableGpu final : public llama::Libllama {
 public:
  std::vector<llama::Gpu> gpus() const override { return {{"CUDA0", "NVIDIA L40S"}}; }
  std::string startup_errors() const override { return ""; }
  std::unique_ptr<llama::LlamaContext> load(const llama::LlamaOptions& /*options*/) const override {
    throw std::runtime_error(cause);
  }

  std::string cause;
};

TEST(LossOnAGpu, IsMeasuredOnTheCpuIfTheGpuIsFull) {
  const TemporaryFolder folder;
  ThreadPool pool(1);
  UnusableGpu library;
  const cpu::RandomModel source(cpu::RandomModel::Style::Gpt2);
  const auto artifact = backend::as_gguf(source, folder.path() / "model.gguf");
  const auto measure = [&] {
    return measure_loss(source, *artifact, {{backend::Engine::Auto}, pool, &library}, {{1, 2, 3}},
                        pool, [](int) {});
  };
  library.cause = "allocating 13000.00 MiB on device 0: cudaMalloc failed: out of memory";
  EXPECT_EQ(measure().top1_agreement, 1);
  library.cause = "missing tensor";
  EXPECT_THAT(measure, fails_with(ErrorKind::Invalid, "missing tensor"));
}

}  // namespace
}  // namespace paddock::convert
