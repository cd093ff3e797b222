#include "jobs/convert/calibration.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/crypto/hash.h"
#include "model/cpu/layers/embedding.h"
#include "model/cpu/layerwise_pass.h"

namespace paddock::convert {
namespace {

// Wider groups cancel more error, and take memory and time in proportion.
size_t blocks_per_group(size_t inputs) {
  constexpr size_t kMemory = 1'000'000'000;
  constexpr size_t kMaxBlocks = 32;
  const size_t bytes_per_block = inputs * sizeof(quantize::FloatBlock) / 2;  // U is triangular
  return std::clamp<size_t>(kMemory / std::max<size_t>(bytes_per_block, 1), 1, kMaxBlocks);
}

// Of all matrices that every token goes through.
size_t count_inputs(const weights::Architecture& model) {
  size_t inputs = 0;
  for (int index = 0; index < model.layers; ++index) {
    const weights::LayerShape layer = model.layer(index);
    inputs += 2 * model.hidden_size + model.heads * layer.head_size + layer.feed_forward_size;
  }
  return inputs;
}

}  // namespace

std::string calibration_sha256() {
  Hasher hasher;
  for (const Passage& passage : calibration_passages()) {
    hasher.update(fmt::format("{}\n{}\n", passage.opening, passage.answer));
  }
  return hasher.finish();
}

quantize::ErrorModels calibrate(const weights::Model& model, const Texts& texts, ThreadPool& pool,
                                const std::function<void(int)>& on_layer) {
  const weights::Architecture& shape = model.architecture();
  const size_t usual_blocks = blocks_per_group(count_inputs(shape));
  const size_t expert_blocks = blocks_per_group(static_cast<size_t>(shape.layers) *
                                                shape.experts.count * shape.experts.size);
  quantize::ErrorModels models;
  const auto fit = [&](std::string_view matrix, const engine::Rows& inputs) {
    const quantize::Samples samples{inputs.data, inputs.count, inputs.width, inputs.stride};
    const size_t blocks = matrix.contains("ffn_down_exps") ? expert_blocks : usual_blocks;
    models.emplace(matrix, quantize::fit_error_model(samples, blocks, pool));
  };
  std::vector<float> states =
      cpu::run_layerwise(model, texts, pool, {.on_inputs = fit, .on_layer = on_layer});
  const size_t width = shape.hidden_size;
  if (shape.labels.empty()) {
    fit(cpu::has_tied_output(model) ? "token_embd" : "output",
        {states.data(), states.size() / width, width, width});
  }
  return models;
}

}  // namespace paddock::convert
