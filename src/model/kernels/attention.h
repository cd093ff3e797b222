#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "model/kernels/tiles.h"

namespace paddock::kernels {

// Keys and values are kept in pages of this many positions.
inline constexpr size_t kPageTokens = kTile;

// Where in every page one head's keys and values lie. The keys come first, transposed so that a
// SIMD lane is a position; the values follow in slabs of 32 dimensions.
struct KvHead {
  WeightType type = WeightType::F16;  // or F32
  size_t size = 0;
  size_t offset = 0;  // a multiple of 64

  size_t bytes() const { return 2 * row_bytes(type, tiles_in(size) * kTile * kPageTokens); }
};

// `slot` is the position within the page.
void store_key_value(const KvHead& head, std::byte* page, size_t slot, const float* key,
                     const float* value);

// One token's query in one head, and the positions [first, end) that it sees.
struct Query {
  const float* query;
  float* output;
  std::byte* const* pages;
  size_t first;
  size_t end;
};

inline constexpr size_t kMaxQueries = 12;

// output = softmax(query . keys / sqrt(size)) . values, for up to kMaxQueries queries.
//
// Neighbouring queries that have a page in common read it once. A query's result does not depend
// on the others.
void attend(const KvHead& head, std::span<const Query> queries, std::vector<FloatBlock>& scratch);

}  // namespace paddock::kernels
