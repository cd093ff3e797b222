#include "fuzz/runnable.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fuzz/checks.h"

namespace paddock::fuzz {

void expect_runnable(const weights::Architecture& model) {
  expect(std::min({model.layers, model.hidden_size, model.feed_forward_size, model.heads,
                   model.kv_heads, model.head_size, model.context_length}) > 0);
  expect(model.heads % model.kv_heads == 0);
  expect(std::in_range<int>(int64_t{3} * model.heads * model.head_size));
  expect(std::in_range<int>(int64_t{2} * model.layers * model.kv_heads * model.head_size));
  expect(std::isfinite(model.norm_epsilon) && model.norm_epsilon >= 0);

  const std::vector<float>& frequencies = model.rotary.frequencies;
  expect(frequencies.empty() || 2 * std::ssize(frequencies) == model.head_size);
  expect(std::ranges::all_of(frequencies, [](float each) { return std::isfinite(each); }));
  expect(std::isfinite(model.rotary.magnitude));

  expect(model.sliding_windows.empty() || std::ssize(model.sliding_windows) == model.layers);
  expect(std::ranges::all_of(model.sliding_windows, [](int size) { return size >= 0; }));

  for (int index = 0; index < model.layers; ++index) {
    const weights::LayerShape layer = model.layer(index);
    expect(std::min({layer.kv_heads, layer.head_size, layer.feed_forward_size}) > 0);
    expect(model.heads % layer.kv_heads == 0);
    expect(layer.kv_layer >= 0 && layer.kv_layer <= index);
    const weights::LayerShape source = model.layer(layer.kv_layer);
    expect(source.kv_heads == layer.kv_heads && source.head_size == layer.head_size);
  }
  expect(model.experts.count == 0 ||
         (model.experts.active > 0 && model.experts.active <= model.experts.count));
  expect(model.query_growth.period > 0 && std::isfinite(model.query_growth.rate));
  expect(std::isfinite(model.logit_cap));
}

void expect_whole(const weights::Tensor& tensor, const weights::TensorInfo& info) {
  expect(tensor.type == info.type && tensor.rows == info.rows && tensor.columns == info.columns);
  expect(tensor.data.size() == info.bytes());
  expect(!weights::values_of(tensor).empty());
}

}  // namespace paddock::fuzz
