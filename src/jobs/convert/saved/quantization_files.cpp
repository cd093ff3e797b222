#include "jobs/convert/saved/quantization_files.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json/json_values.h"
#include "model/weights/config/model_config.h"

namespace paddock::convert {
namespace {

// Null if there is none. The oldest of these files do not name their method.
Json read_quantizers_file(hub::Snapshot& snapshot) {
  for (const char* name : {"quantize_config.json", "quant_config.json"}) {
    if (snapshot.find(name) == nullptr) continue;
    Json settings = read_json_file(snapshot.fetch(name));
    if (!settings.is_object()) continue;
    if (settings.contains("method")) settings.emplace("quant_method", settings["method"]);
    if (settings.contains("w_bit")) settings.emplace("quant_method", "awq");
    if (settings.contains("bits")) settings.emplace("quant_method", "gptq");
    if (settings.contains("quant_method")) return settings;
  }
  return {};
}

weights::Quantization read_from_quantizers_file(const Json& settings) try {
  return weights::read_quantization(settings);
} catch (const Error& error) {
  fail(error.kind(),
       "{}. Only quantize_config.json or quant_config.json says so: if the weights "
       "are not quantized, delete that file",
       error.what());
}

}  // namespace

weights::Quantization take_quantization(hub::Snapshot& snapshot, Json& config) {
  if (!config.is_object()) return {};
  Json settings = weights::quantization_settings(config);
  const Json beside = read_quantizers_file(snapshot);
  if (settings.is_null() && !beside.is_null()) return read_from_quantizers_file(beside);
  if (settings.is_object() && beside.is_object()) {
    // Only the quantizer's own file may say which format it wrote.
    for (const auto& [name, value] : beside.items()) settings.emplace(name, value);
  }
  config.erase("quantization_config");
  config.erase("compression_config");
  if (member(config, "text_config").is_object()) config["text_config"].erase("quantization_config");
  return weights::read_quantization(settings);
}

}  // namespace paddock::convert
