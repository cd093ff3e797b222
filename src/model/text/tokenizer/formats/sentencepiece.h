#pragma once

#include "model/text/tokenizer/tokenizer_settings.h"

// SentencePiece's tokenizer.model, of the BPE or the Unigram kind. Both functions throw Invalid,
// naming the file, for one that is broken.
namespace paddock::text {

// The tokenizer.json that it stands for.
Json sentencepiece_json(const Path& file, const TokenizerSettings& settings);

// The spellings that it gives for "bos_token" and the like.
Json sentencepiece_roles(const Path& file);

}  // namespace paddock::text
