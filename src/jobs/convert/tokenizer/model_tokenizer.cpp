#include "jobs/convert/tokenizer/model_tokenizer.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json/json_values.h"
#include "base/strings.h"
#include "jobs/convert/tokenizer/tokenizer_copies.h"
#include "jobs/convert/tokenizer/vocabulary_fit.h"
#include "model/text/prompt/chat_template.h"
#include "model/text/tokenizer/tokenizer_settings.h"

namespace paddock::convert {
namespace {

// Another tokenizer is often named because the model's own is missing or broken.
template <typename Read>
auto unless_broken(const Read& read) -> decltype(read()) try {
  return read();
} catch (const Error& error) {
  if (error.kind() != ErrorKind::Invalid) throw;
  return std::nullopt;
}

}  // namespace

ModelTokenizer::ModelTokenizer(Path folder, const hub::ModelSource& model, const Choice& choice,
                               const hub::Settings& settings, const std::stop_token& stop)
    : folder_(std::move(folder)) {
  if (!choice.source) {
    load(model, choice.options);
    return;
  }
  const auto own = unless_broken([&] { return std::optional(text::Tokenizer(folder_)); });
  try {
    snapshot_.emplace(*choice.source, settings, stop);
    replace_files();
  } catch (const Error& error) {
    fail(error.kind(), "tokenizer: {}", error.what());
  }
  load(*choice.source, choice.options);
  if (const size_t changed = own ? count_changed_tokens(*own, get()) : 0; changed > 0) {
    warnings_.push_back(fmt::format(
        "the tokenizer of {} gives other text to {} of the ids in the model's own, so replies will "
        "be garbled unless the model's own is the wrong one",
        snapshot_->source().repo, changed));
  }
}

void ModelTokenizer::replace_files() {
  const auto own_template = unless_broken([&] { return text::find_chat_template(folder_); });
  remove_tokenizer_files(folder_);
  for (const std::string_view name : tokenizer_files_of(*snapshot_)) {
    if (!is_setting_of_model(name)) copy_small_file(*snapshot_, name, folder_);
  }
  const auto has_template =
      unless_broken([&] { return std::optional(text::find_chat_template(folder_).has_value()); });
  if (own_template && has_template == false) write_file(folder_ / kTemplateFile, *own_template);
}

void ModelTokenizer::load(const hub::ModelSource& origin,
                          const text::TokenizerOptions& options) try {
  if (text::find_vocabulary(folder_).format == text::VocabularyFormat::None) {
    fail(ErrorKind::Invalid,
         "{} has no {}; add one with transformers' save_pretrained(), or name a repository that "
         "has the model's with --tokenizer",
         to_string(origin), text::kVocabularyNames);
  }
  refuse_damaged_files(folder_);
  tokenizer_.emplace(folder_, options);
  standardize_files(folder_, get());
  // The artifact carries the fix, so that whoever reads it needs no option.
  if (options.fix_mistral_regex) write_file(folder_ / "tokenizer.json", get().to_json());
} catch (const Error& error) {
  if (error.kind() != ErrorKind::Invalid) throw;
  // The copies will be gone by the time that anyone reads this.
  throw Error(error.kind(), replace_all(error.what(), folder_.string(), to_string(origin)));
}

std::optional<artifacts::Source> ModelTokenizer::source() const {
  if (!snapshot_) return std::nullopt;
  return artifacts::Source{snapshot_->source().repo, snapshot_->revision()};
}

hub::Pins ModelTokenizer::pins() const {
  if (!snapshot_) return {};
  return {{snapshot_->name(), snapshot_->revision()}};
}

void ModelTokenizer::require_fit(size_t rows) const {
  if (!snapshot_) return;
  const auto why = why_not_fitting(get(), text::find_chat_template(folder_).value_or(""), rows);
  if (!why) return;
  fail(ErrorKind::Invalid,
       "the tokenizer of {} does not fit the model: {}; name the one that it was trained with",
       snapshot_->name(), *why);
}

void ModelTokenizer::require_rows_for_chat(size_t rows) const {
  for (const Token token : chat_tokens(get(), text::find_chat_template(folder_).value_or(""))) {
    if (static_cast<size_t>(token) < rows || !get().is_added(token)) continue;
    fail(ErrorKind::Invalid,
         "chats need the token {:?}, and neither the adapter nor its base has a row for it; save "
         "the adapter with the embedding and the head in modules_to_save, or give the resized "
         "model as --base",
         excerpt(get().decode({&token, 1})));
  }
}

void ModelTokenizer::require_fit_to_config() const {
  const Json config = text::read_optional_object(folder_ / artifacts::kConfigFile);
  const Json& nested = member(config, "text_config");
  const Json& rows = member(nested.is_object() ? nested : config, "vocab_size");
  if (rows.is_number_unsigned()) require_fit(rows);
}

}  // namespace paddock::convert
