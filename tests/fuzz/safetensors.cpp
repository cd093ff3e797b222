#include "model/weights/safetensors.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "fuzz/checks.h"
#include "fuzz/runnable.h"
#include "fuzz/targets.h"
#include "model/weights/checkpoint.h"

namespace paddock::fuzz {
namespace {

std::string file_with_header(std::string_view header) {
  constexpr size_t kDataBytes = 512;
  const uint64_t length = header.size();
  std::string file(reinterpret_cast<const char*>(&length), sizeof length);
  file += header;
  for (size_t i = 0; i < kDataBytes; ++i) file += static_cast<char>(i * 37);
  return file;
}

weights::ModelConfig smallest_model(std::string_view model_type, std::string_view class_name) {
  Json config = Json::parse(R"({
    "num_hidden_layers": 1, "hidden_size": 2, "intermediate_size": 2, "num_attention_heads": 1,
    "n_layer": 1, "n_embd": 2, "n_inner": 2, "n_head": 1, "n_positions": 4,
    "max_position_embeddings": 4, "tie_word_embeddings": true})");
  config.update({{"model_type", model_type}, {"architectures", {class_name}}});
  return weights::read_model_config(config);
}

// Weights for the smallest Llama.
Path write_base() {
  const weights::Family& family = *weights::find_family(&weights::Family::model_type, "llama");
  Json header;
  size_t end = 0;
  const auto add = [&](std::string_view prefix, const weights::Module& module) {
    const bool is_vector = module.gguf_name.ends_with("_norm");
    const size_t begin = std::exchange(end, end + (is_vector ? 4 : 8));
    header[fmt::format("{}{}.weight", prefix, module.source_name)] = {
        {"dtype", "F16"},
        {"shape", is_vector ? Json{2} : Json{2, 2}},
        {"data_offsets", {begin, end}}};
  };
  for (const weights::Module& module : family.modules) add("", module);
  for (const weights::Module& module : family.layer) add("layers.0.", module);
  return scratch_file("base.safetensors", file_with_header(header.dump()));
}

void load_checkpoint(const weights::ModelConfig& config, const Path& file,
                     const std::optional<weights::Adapter>& adapter = {}) {
  std::optional<weights::Checkpoint> checkpoint;
  if (!passes([&] { checkpoint.emplace(config, std::span(&file, 1), adapter); })) return;
  expect_runnable(checkpoint->architecture());
  for (const weights::TensorInfo& info : checkpoint->tensors()) {
    expect_whole(checkpoint->find(info.name).value(), info);
  }
}

}  // namespace

void safetensors(std::string_view bytes) {
  static const weights::ModelConfig kLlama = smallest_model("llama", "LlamaForCausalLM");
  static const weights::ModelConfig kGpt2 = smallest_model("gpt2", "GPT2LMHeadModel");
  static const weights::ModelConfig kRoberta =
      smallest_model("roberta", "RobertaForSequenceClassification");
  static const Path kBase = write_base();

  const Path file =
      scratch_file("model.safetensors", bytes.starts_with("{\"") ? file_with_header(bytes) : bytes);
  std::vector<weights::StoredTensor> tensors;
  if (!passes([&] { tensors = weights::read_safetensors(file); })) return;
  for (const weights::StoredTensor& tensor : tensors) {
    weights::TensorInfo info;
    if (!passes([&] { info = tensor.info(); })) continue;
    expect(tensor.offset + info.bytes() <= tensor.file->size());
    expect_whole(tensor.map(), info);
  }

  // Trying every family on every input would leave time for a quarter as many.
  if (bytes.contains("lora_")) {
    load_checkpoint(kLlama, kBase, weights::Adapter{.file = file});
  } else {
    load_checkpoint(bytes.contains("wte")       ? kGpt2
                    : bytes.contains("roberta") ? kRoberta
                                                : kLlama,
                    file);
  }
}

}  // namespace paddock::fuzz
