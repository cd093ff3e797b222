#include "jobs/convert/tokenizer/tokenizer_copies.h"

#include <nlohmann/json.hpp>

#include "base/encoding/text_file.h"
#include "model/text/prompt/chat_template.h"
#include "model/text/tokenizer/tokenizer_settings.h"
#include "model/weights/safetensors.h"

namespace paddock::convert {
namespace {

text::HasFile listing_of(const hub::Snapshot& snapshot) {
  return [&](std::string_view name) { return snapshot.find(name) != nullptr; };
}

std::vector<std::string_view> tokenizer_files_in(const Path& folder) {
  return text::tokenizer_files([&](std::string_view name) { return exists(folder / name); });
}

void write_converted(const Path& folder, const text::Tokenizer& tokenizer) {
  const text::TokenizerSettings settings = text::read_tokenizer_settings(folder);
  Json config = text::read_optional_object(folder / "tokenizer_config.json");
  config["tokenizer_class"] = "PreTrainedTokenizerFast";  // which takes tokenizer.json as it is
  for (const std::string_view role : text::kNamedTokens) {
    const std::string spelling = settings.token(role);
    if (tokenizer.find_control(spelling)) config.emplace(role, spelling);
  }
  write_file(folder / "tokenizer_config.json", dump_json(config, 2) + "\n");
  write_file(folder / "tokenizer.json", tokenizer.to_json());
}

}  // namespace

bool has_vocabulary(const hub::Snapshot& snapshot) {
  return text::find_vocabulary(listing_of(snapshot)).format != text::VocabularyFormat::None;
}

std::vector<std::string_view> tokenizer_files_of(const hub::Snapshot& snapshot) {
  return text::tokenizer_files(listing_of(snapshot));
}

bool is_setting_of_model(std::string_view name) {
  return name == "config.json" || name == "generation_config.json";
}

void copy_small_file(hub::Snapshot& snapshot, std::string_view name, const Path& folder) {
  write_file(folder / name, read_file(snapshot.fetch(name)));
}

void remove_tokenizer_files(const Path& folder) {
  for (const std::string_view name : tokenizer_files_in(folder)) {
    if (!is_setting_of_model(name)) std::filesystem::remove(folder / name);
  }
}

void refuse_damaged_files(const Path& folder) {
  for (const std::string_view name : tokenizer_files_in(folder)) {
    weights::refuse_lfs_pointer(folder / name);
    if (!name.starts_with("tokenizer.model")) read_text_file(folder / name);
  }
}

void standardize_files(const Path& folder, const text::Tokenizer& tokenizer) {
  const std::optional<std::string> chat_template = text::find_chat_template(folder);
  std::filesystem::remove(folder / "processor_config.json");
  if (const text::VocabularyFile file = text::find_vocabulary(folder); file.needs_conversion()) {
    write_converted(folder, tokenizer);
    std::filesystem::remove(folder / file.name);
  }
  if (chat_template && !text::find_chat_template(folder)) {
    write_file(folder / kTemplateFile, *chat_template);
  }
}

}  // namespace paddock::convert
