#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/weights/adapters/adapter_config.h"
#include "model/weights/quantized/quantization.h"
#include "storage/hub/snapshot.h"

namespace paddock::convert {

// An adapter in the same folder as whole weights. Some trainers leave it beside its base, and
// others beside the weights that they merged it into.
class AdapterBeside {
 public:
  // Reads adapter_config.json.
  explicit AdapterBeside(hub::Snapshot& snapshot);

  bool adds_classifier() const { return config_ && config_->adds_classifier; }

  struct Choice {
    std::optional<weights::Adapter> to_merge;
    std::string warning;  // says what was chosen, and why
  };

  // Goes by the weights, and by the base that the adapter names where they are unclear. Throws
  // Invalid, with the way out, if neither tells.
  Choice choose(const Path& adapter_file, std::span<const Path> weight_files,
                const weights::Quantization& quantization, bool has_transposed_layers,
                int threads) const;

 private:
  std::string source_;
  std::string base_;  // as the adapter names it
  bool names_own_folder_ = false;
  std::optional<weights::AdapterConfig> config_;  // if it is one that can be merged
};

}  // namespace paddock::convert
