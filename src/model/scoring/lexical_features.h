#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace paddock::scoring {

using Term = uint16_t;

inline constexpr size_t kTermBuckets = size_t{1} << 16U;

// The text's words, marks, pairs of those, and runs of 3 to 5 bytes within words, each hashed into
// a bucket, so that a head's weights spell out no word. Sorted, each once; ASCII case is ignored.
// Trained heads depend on every detail: see protocol::kHeadVersion.
std::vector<Term> hashed_terms(std::string_view text);

}  // namespace paddock::scoring
