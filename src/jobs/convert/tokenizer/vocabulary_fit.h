#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/text/tokenizer/tokenizer.h"

// Whether a tokenizer can be the one that a model was trained with.
namespace paddock::convert {

// Those of the template, and those that begin and end a text, by rising id.
std::vector<Token> chat_tokens(const text::Tokenizer& tokenizer, std::string_view chat_template);

// Nothing if it suits an embedding of `rows` rows. Some of those may be padding, and there may be
// none for control tokens that no prompt holds, such as Gemma 3's for images.
std::optional<std::string> why_not_fitting(const text::Tokenizer& tokenizer,
                                           std::string_view chat_template, size_t rows);

// How many ids stand for different text in the two. Added tokens may be renamed, but not moved.
size_t count_changed_tokens(const text::Tokenizer& first, const text::Tokenizer& second);

}  // namespace paddock::convert
