#pragma once

#include "model/text/tokenizer/tokenizer_settings.h"

// The tokenizer.json that a folder of the older kind stands for, without its added tokens.
namespace paddock::text {

// From vocab.json and merges.txt: GPT-2, RoBERTa and Qwen.
Json byte_pair_json(const Path& folder, const TokenizerSettings& settings);

// From vocab.txt: BERT.
Json word_piece_json(const Path& folder, const TokenizerSettings& settings);

}  // namespace paddock::text
