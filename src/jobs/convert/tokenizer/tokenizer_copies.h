#pragma once

#include <string_view>
#include <vector>

#include "model/text/tokenizer/tokenizer.h"
#include "storage/hub/snapshot.h"

// A tokenizer's files, on their way from a model into an artifact's folder.
namespace paddock::convert {

inline constexpr std::string_view kTemplateFile = "chat_template.jinja";

bool has_vocabulary(const hub::Snapshot& snapshot);

// See text::tokenizer_files.
std::vector<std::string_view> tokenizer_files_of(const hub::Snapshot& snapshot);

// Whether it is one of those that go with the weights, whichever tokenizer is used.
bool is_setting_of_model(std::string_view name);

void copy_small_file(hub::Snapshot& snapshot, std::string_view name, const Path& folder);

// Leaves the model's settings.
void remove_tokenizer_files(const Path& folder);

// Throws Invalid for one that an artifact's reader, which is lenient, would let by.
void refuse_damaged_files(const Path& folder);

// Writes what was converted, or found in an unusual place, into the files that transformers would
// save. An artifact then loads quickly, vLLM reads it, and no later release can convert it anew.
void standardize_files(const Path& folder, const text::Tokenizer& tokenizer);

}  // namespace paddock::convert
