#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/thread_pool.h"
#include "jobs/quantize/block_search.h"

namespace paddock::quantize {

// What errors in a row's weights do to its output, learnt from sample inputs.
//
// Errors e cost e'He, where H sums the inputs' outer products. With H = UDU' and U unit upper
// triangular, that is the sum over j of D[j] * (e[j] + the sum over i < j of U[i][j] * e[i])^2. So
// each column can be rounded to cancel what the earlier ones have left. H is kept only within
// groups of neighbouring columns, which makes time and memory linear in a row's length.
struct ErrorModel {
  struct Group {
    // The columns in the order of rounding: strong inputs first, so that the most columns remain
    // to make up for them. Each 32 are one block of the row.
    std::vector<uint32_t> order;

    std::vector<FloatBlock> costs;     // D, block by block
    std::vector<FloatBlock> feedback;  // U, block by block

    // The rows of U down to the end of this block, in its 32 columns.
    std::span<const FloatBlock> feedback_into(size_t block) const;
  };

  std::vector<Group> groups;  // none if the samples say nothing
};

// A row of inputs for each token.
struct Samples {
  const float* data = nullptr;
  size_t tokens = 0;
  size_t columns = 0;
  size_t stride = 0;
};

// A group has at most `max_blocks` blocks. Samples that are not finite, or not whole blocks wide,
// give a model with no groups.
ErrorModel fit_error_model(const Samples& samples, size_t max_blocks, ThreadPool& pool);

// By the name of the matrix that the samples went into, such as "blk.0.attn_qkv".
using ErrorModels = std::map<std::string, ErrorModel, std::less<>>;

// The model for a tensor such as "blk.0.attn_k.weight", or null.
const ErrorModel* find_error_model(const ErrorModels& models, std::string_view tensor);

}  // namespace paddock::quantize
