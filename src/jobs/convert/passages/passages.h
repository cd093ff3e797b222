#pragma once

#include <span>
#include <string_view>

// Built-in text, written by a language model for this purpose. Each list mixes its kinds of text
// from the start, because a large model reads only the first few passages.
namespace paddock::convert {

struct Passage {
  std::string_view opening;  // a user's message, or the start of a document
  std::string_view answer;
};

std::span<const Passage> calibration_passages();

// For measuring the loss; none is among those above.
std::span<const Passage> held_out_passages();

}  // namespace paddock::convert
