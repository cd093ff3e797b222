#include "jobs/convert/saved/quantization_files.h"

#include <nlohmann/json.hpp>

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

}  // namespace

weights::Quantization take_quantization(hub::Snapshot& snapshot, Json& config) {
  if (!config.is_object()) return {};
  Json settings = weights::quantization_settings(config);
  const Json beside = read_quantizers_file(snapshot);
  if (settings.is_null()) {
    settings = beside;
  } else if (settings.is_object() && beside.is_object()) {
    // Only the quantizer's own file may say which format it wrote.
    for (const auto& [name, value] : beside.items()) settings.emplace(name, value);
  }
  config.erase("quantization_config");
  config.erase("compression_config");
  if (member(config, "text_config").is_object()) config["text_config"].erase("quantization_config");
  return weights::read_quantization(settings);
}

}  // namespace paddock::convert
