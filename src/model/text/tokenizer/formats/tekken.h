#pragma once

#include <string>

#include "model/text/tokenizer/tokenizer_settings.h"

// Mistral's tekken.json: byte strings in order of rank, after a block of control tokens. Reading
// one that is broken throws Invalid, naming the file.
namespace paddock::text {

// The tokenizer.json that it stands for.
Json tekken_json(const Path& file, const TokenizerSettings& settings);

// The spellings of "bos_token" and the like, which are the same in every version.
Json tekken_roles();

// What it says of its chat format.
struct TekkenChat {
  std::string version;           // such as "v11"
  std::string reasoning_effort;  // the default, where a prompt states one
};

TekkenChat read_tekken_chat(const Path& file);

}  // namespace paddock::text
