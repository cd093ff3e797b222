#include "model/weights/config/model_config.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "base/encoding/text_file.h"
#include "fuzz/checks.h"
#include "fuzz/runnable.h"
#include "fuzz/targets.h"
#include "model/weights/adapters/adapter_config.h"
#include "model/weights/gguf/gguf.h"
#include "model/weights/gguf/gguf_metadata.h"

namespace paddock::fuzz {
namespace {

// A configuration that was accepted must not fail after all the work of quantizing.
void expect_to_survive_gguf(const weights::ModelConfig& config) {
  const Path file = scratch_file("described.gguf");
  const weights::GgufWriter writer(file, weights::describe_architecture(config), {});
  const weights::Architecture stored = weights::read_architecture(
      weights::read_gguf_header(File(file, File::Mode::Read)).metadata, config.rope.divisors, "it");
  expect_runnable(stored);

  const auto settings_of = [](const weights::Architecture& model) {
    return std::tie(model.layers, model.hidden_size, model.feed_forward_size, model.heads,
                    model.kv_heads, model.head_size, model.context_length, model.norm_epsilon,
                    model.activation, model.sliding_windows, model.labels);
  };
  expect(settings_of(stored) == settings_of(config.architecture));
}

}  // namespace

void model_config(std::string_view bytes) {
  Json json;
  if (!passes([&] { json = parse_json(decode_text(bytes), "config.json"); })) return;

  using enum weights::Use;
  for (const weights::Use use : {AsSaved, WithAddedClassifier, AsBackbone}) {
    weights::ModelConfig config;
    if (!passes([&] { config = weights::read_model_config(json, use); })) continue;
    expect_runnable(config.architecture);
    expect_to_survive_gguf(config);
  }

  weights::AdapterConfig adapter;
  if (!passes([&] { adapter = weights::read_adapter_config(json); })) return;
  passes([&] { expect(std::isfinite(adapter.scale("model.layers.0.self_attn.q_proj", 8))); });
}

}  // namespace paddock::fuzz
