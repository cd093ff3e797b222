#pragma once

#include <memory>

#include "model/cpu/native_decoder.h"
#include "model/llama/libllama.h"
#include "model/weights/model.h"

namespace paddock::llama {

// The context ends with the shortest sliding window. llama.cpp ignores those of most families. For
// Gemma it overwrites the keys that have left one, which a truncated sequence would need again.
int context_length_of(const weights::Architecture& architecture);

// A decoder on llama.cpp, for a model that lies in a GGUF file. Of `where` it reads the GPUs and
// the threads. The whole KV budget is taken at once, in pages of one token.
//
// Its sequences share one cache, and attention runs over all of that up to the last cell in use.
std::unique_ptr<engine::Decoder> load_llama_decoder(const Libllama& library,
                                                    const weights::Model& model,
                                                    const cpu::DecoderOptions& options,
                                                    LlamaOptions where);

}  // namespace paddock::llama
