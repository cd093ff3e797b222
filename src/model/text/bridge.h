#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bridge/bridge.h"

// The Rust bridge's functions for tokenizers, chat templates and schemas. Text is UTF-8. None of
// them lets a panic out, and any number of threads may call those that take a pointer to const.
namespace paddock::bridge {

struct Tokenizer;
struct Template;
struct Grammars;
struct Matcher;

// strftime for the present moment.
using FormatNow = size_t (*)(const char* format, char* buffer, size_t size);

extern "C" {

// From the text of a tokenizer.json, whose truncation and padding are ignored.
Outcome paddock_tokenizer_new(Text json, Tokenizer** made);
void paddock_tokenizer_free(Tokenizer* tokenizer);

// `changes` may hold a normalizer, a pre_tokenizer and more added_tokens, as a tokenizer.json does.
Outcome paddock_tokenizer_amend(Tokenizer* tokenizer, Text changes);

// JSON: normalizer, pre_tokenizer, decoder, highest_id, added_tokens as [id, token], and the frames
// `single` and `pair` as [id, type], where the ids -1 and -2 stand for the first and second text.
Outcome paddock_tokenizer_describe(const Tokenizer* tokenizer);

// A token as the vocabulary writes it, or nothing.
Outcome paddock_tokenizer_piece(const Tokenizer* tokenizer, uint32_t id);
bool paddock_tokenizer_has(const Tokenizer* tokenizer, Text piece);

// 32-bit ids with no frame. The character `guard`, unless 0, is left out once added tokens have
// been found.
Outcome paddock_tokenizer_encode(const Tokenizer* tokenizer, Text text, uint32_t guard);
Outcome paddock_tokenizer_to_json(const Tokenizer* tokenizer);

// JSON of a SentencePiece model: `pieces` as [text, score, type], and the fields of its trainer and
// its normalizer that sentencepiece.rs declares, under their own names.
Outcome paddock_sentencepiece_read(Text file, size_t max_pieces);

Outcome paddock_template_new(Text source, FormatNow format_now, Template** made);
void paddock_template_free(Template* chat_template);

// `variables` is a JSON object.
Outcome paddock_template_render(const Template* chat_template, Text variables);

// From the bytes of each token. It adds an end token of its own, with the id `count`.
Outcome paddock_grammars_new(const Text* tokens, size_t count, Grammars** made);
void paddock_grammars_free(Grammars* grammars);

// `schema` is a JSON object.
Outcome paddock_matcher_new(const Grammars* grammars, Text schema, Matcher** made);
Matcher* paddock_matcher_copy(const Matcher* matcher);
void paddock_matcher_free(Matcher* matcher);

// A bit for each token that may come next, in 32-bit words.
Outcome paddock_matcher_mask(Matcher* matcher);
Outcome paddock_matcher_add(Matcher* matcher, uint32_t token);
bool paddock_matcher_is_done(const Matcher* matcher);
}

}  // namespace paddock::bridge
