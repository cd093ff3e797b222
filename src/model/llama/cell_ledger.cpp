#include "model/llama/cell_ledger.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace paddock::llama {

CellLedger::CellLedger(size_t cells, size_t sequences)
    : sequences_(sequences), holders_(cells), free_cells_(cells) {
  std::ranges::iota(free_cells_, size_t{0});
}

size_t CellLedger::index_of(int sequence) const {
  const auto index = static_cast<size_t>(sequence);
  if (index < sequences_.size() && sequences_[index].is_used) return index;
  fail(ErrorKind::Internal, "there is no sequence {}", sequence);
}

size_t CellLedger::length(int sequence) const {
  return sequences_[index_of(sequence)].cells.size();
}

int CellLedger::create() {
  const auto unused = std::ranges::find(sequences_, false, &Sequence::is_used);
  if (unused == sequences_.end()) {
    fail(ErrorKind::Busy, "llama.cpp holds at most {} sequences. Try again", sequences_.size());
  }
  unused->is_used = true;
  return static_cast<int>(unused - sequences_.begin());
}

int CellLedger::fork(int parent) {
  const Sequence& shared = sequences_[index_of(parent)];
  const int child = create();
  for (const size_t cell : shared.cells) ++holders_[cell];
  sequences_[index_of(child)] = shared;
  return child;
}

void CellLedger::extend(int sequence, size_t tokens) {
  std::vector<size_t>& cells = sequences_[index_of(sequence)].cells;
  for (; tokens > 0; --tokens) {
    cells.push_back(free_cells_.back());
    free_cells_.pop_back();
    holders_[cells.back()] = 1;
  }
}

void CellLedger::truncate(int sequence, size_t length) {
  std::vector<size_t>& cells = sequences_[index_of(sequence)].cells;
  for (; cells.size() > length; cells.pop_back()) {
    if (--holders_[cells.back()] == 0) free_cells_.push_back(cells.back());
  }
}

void CellLedger::release(int sequence) {
  truncate(sequence, 0);
  sequences_[index_of(sequence)].is_used = false;
}

}  // namespace paddock::llama
