#pragma once

#include <cstddef>
#include <vector>

namespace paddock::llama {

// Mirrors which of libllama's KV cells each sequence holds, since libllama does not tell how many
// are free. Sequences are numbered from 0, and a number is used again once it is released. Throws
// Internal for one that is not in use.
class CellLedger {
 public:
  CellLedger(size_t cells, size_t sequences);

  size_t total_cells() const { return holders_.size(); }
  size_t free_cells() const { return free_cells_.size(); }
  size_t max_sequences() const { return sequences_.size(); }
  size_t length(int sequence) const;

  // Both throw Busy if every number is in use.
  int create();
  int fork(int parent);

  // There must be that many cells free.
  void extend(int sequence, size_t tokens);
  void truncate(int sequence, size_t length);
  void release(int sequence);

 private:
  struct Sequence {
    bool is_used = false;
    std::vector<size_t> cells;
  };

  size_t index_of(int sequence) const;

  std::vector<Sequence> sequences_;
  std::vector<int> holders_;  // of each cell
  std::vector<size_t> free_cells_;
};

}  // namespace paddock::llama
