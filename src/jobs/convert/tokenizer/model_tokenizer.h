#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "model/text/tokenizer/tokenizer.h"
#include "storage/artifacts/manifest.h"
#include "storage/hub/snapshot.h"

namespace paddock::convert {

// The tokenizer that a model is served with: its own, or that of another repository or folder.
class ModelTokenizer {
 public:
  struct Choice {
    std::optional<hub::ModelSource> source;  // in place of the model's own
    text::TokenizerOptions options;
  };

  // `folder` holds copies of the tokenizer_files of `model`, and is left with those of an artifact.
  // Throws Invalid, with the way out, if there is no tokenizer or a broken one.
  ModelTokenizer(Path folder, const hub::ModelSource& model, const Choice& choice,
                 const hub::Settings& settings, const std::stop_token& stop);

  const text::Tokenizer& get() const { return *tokenizer_; }

  // About the choice. The tokenizer has warnings of its own.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // These are empty for the model's own.
  const std::optional<hub::Snapshot>& snapshot() const { return snapshot_; }
  std::optional<artifacts::Source> source() const;
  hub::Pins pins() const;

  // Throws Invalid if it is another's, and does not fit an embedding with that many rows.
  void require_fit(size_t rows) const;

  // The same, as far as config.json tells. That is not for an adapter, which may add rows.
  void require_fit_to_config() const;

  // For an adapter, which may bring new tokens without their rows. Throws Invalid if a chat needs
  // one.
  void require_rows_for_chat(size_t rows) const;

 private:
  void replace_files();
  void load(const hub::ModelSource& origin, const text::TokenizerOptions& options);

  Path folder_;
  std::optional<hub::Snapshot> snapshot_;
  std::optional<text::Tokenizer> tokenizer_;  // always set
  std::vector<std::string> warnings_;
};

}  // namespace paddock::convert
