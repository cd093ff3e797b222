#pragma once

#include <optional>
#include <vector>

#include "domain/chat/formatter.h"
#include "model/text/tokenizer/tokenizer.h"

// A model ends its turn as its template ends the bot's turns, which need not be with its EOS: a
// base model that was tuned on ChatML often keeps <|endoftext|> as that.
namespace paddock::text {

// The added token that the folder's chat template puts after a reply. Nothing if it puts ordinary
// text there, or if there is no template that works.
std::optional<Token> find_turn_end(const Tokenizer& tokenizer, const Path& folder);

// The tokenizer's end tokens, and the added token that follows {message} in a `bot_template`.
std::vector<Token> end_tokens_for(const Tokenizer& tokenizer, const chat::Formatter& formatter);

}  // namespace paddock::text
