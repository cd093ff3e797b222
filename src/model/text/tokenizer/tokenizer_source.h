#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/text/bridge.h"
#include "model/text/tokenizer/tokenizer.h"
#include "model/text/tokenizer/tokenizer_settings.h"

namespace paddock::text {

// The library's tokenizer for a folder, set up as transformers sets it up.
struct LoadedTokenizer {
  std::shared_ptr<bridge::Tokenizer> handle;
  Json description;  // see paddock_tokenizer_describe
  std::vector<std::string> warnings;
};

LoadedTokenizer load_tokenizer(const Path& folder, const TokenizerSettings& settings,
                               const TokenizerOptions& options);

}  // namespace paddock::text
