#include "jobs/convert/vllm/pass_through.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/json/json_values.h"
#include "base/strings.h"
#include "jobs/convert/weight_files.h"

namespace paddock::convert {
namespace {

// How the classes end that vLLM generates with.
constexpr auto kChatEndings = std::to_array<std::string_view>(
    {"ForCausalLM", "ForConditionalGeneration", "LMHeadModel", "ChatModel", "ChatGLMModel"});

// vLLM loads the processors of a model that also sees images, even to serve text.
constexpr auto kPassedSettings = std::to_array<std::string_view>(
    {kModelOptConfig, "preprocessor_config.json", "processor_config.json", "quant_config.json",
     "quantize_config.json", "video_preprocessor_config.json"});

}  // namespace

weights::ModelConfig identify_passed_model(const Json& config) {
  const Json& classes = member(config, "architectures");
  if (!classes.is_array() || classes.size() != 1 || !classes[0].is_string()) {
    fail(ErrorKind::Invalid,
         "config.json must name one class in 'architectures', by which vLLM knows the model; save "
         "it with transformers' save_pretrained()");
  }
  const std::string name = classes[0];
  const bool is_classifier = name.ends_with("ForSequenceClassification");
  const bool is_chat =
      std::ranges::any_of(kChatEndings, [&](auto ending) { return name.ends_with(ending); });
  if ((!is_classifier && !is_chat) || member(config, "is_encoder_decoder") == true) {
    fail(ErrorKind::Invalid,
         "{} is neither a decoder that writes text nor a sequence classifier; use a "
         "...ForCausalLM or ...ForSequenceClassification model",
         excerpt(name, 200));
  }
  if (const Json& types = member(config, "type_vocab_size"); types.is_number() && types > 1) {
    fail(ErrorKind::Invalid,
         "{} needs segment ids, which vLLM is not given; use a decoder, a RoBERTa, or a BERT that "
         "is not quantized",
         excerpt(name, 200));
  }
  return {.class_name = name, .is_classifier = is_classifier};
}

std::vector<std::string_view> passed_settings(std::span<const std::string> weight_files) {
  for (const std::string& name : weight_files) {
    if (!name.starts_with('.') && !name.contains('/')) continue;
    fail(ErrorKind::Invalid,
         "the shard {} is hidden or in a subfolder; save the model again with save_pretrained()",
         excerpt(name, 120));
  }
  std::vector<std::string_view> names(kPassedSettings.begin(), kPassedSettings.end());
  if (weight_files.size() != 1 || weight_files[0] != kSingleFile) names.push_back(kShardIndex);
  return names;
}

// A link would be quicker, but the artifact would then change with its source.
void copy_weights(std::span<const Path> sources, std::span<const std::string> names,
                  const Path& folder, const hub::Progress& progress) {
  constexpr size_t kChunk = size_t{4} << 20U;
  uint64_t total = 0;
  for (const Path& source : sources) total += std::filesystem::file_size(source);
  uint64_t done = 0;
  progress(done, total);
  std::vector<std::byte> buffer(kChunk);
  for (size_t index = 0; index < sources.size(); ++index) {
    File source(sources[index], File::Mode::Read);
    File copy(folder / names[index], File::Mode::Replace);
    while (const size_t bytes = source.read(buffer)) {
      copy.append(std::span(buffer).first(bytes));
      progress(done += bytes, total);
    }
    copy.sync();
  }
}

}  // namespace paddock::convert
