#pragma once

#include <span>

#include "model/engine/decoder.h"
#include "model/weights/config/architecture.h"

// The refusals that Decoder::forward promises, for every engine.
namespace paddock::engine {

void check_tokens(const weights::Architecture& architecture, std::span<const Token> tokens);

void check_batch(const Decoder& decoder, const weights::Architecture& architecture,
                 std::span<const Extension> batch, Output output);

void check_free_pages(const Capacity& capacity, size_t needed);

}  // namespace paddock::engine
