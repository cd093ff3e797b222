#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "base/memory_arena.h"
#include "model/engine/decoder.h"

namespace paddock::cpu {

// Keeps track of which pages hold each sequence's keys and values; what is in them is not its
// business. Forks share pages until one of them writes. Throws Internal for an unknown sequence.
class KvCache {
 public:
  KvCache(size_t page_bytes, uint64_t budget_bytes);

  engine::Capacity capacity() const;

  engine::SequenceId create();
  engine::SequenceId fork(engine::SequenceId parent);
  void truncate(engine::SequenceId sequence, size_t length);
  void release(engine::SequenceId sequence);
  size_t length(engine::SequenceId sequence) const;

  // Lengthens every sequence of the batch and gives it pages of its own to write to. Throws Busy,
  // with nothing changed, if they do not suffice.
  void extend(std::span<const engine::Extension> batch);

  // Valid until the sequence next changes.
  std::byte* const* pages(engine::SequenceId sequence) const;

 private:
  struct Sequence {
    std::vector<std::byte*> pages;
    size_t length = 0;

    bool ends_within_page() const;
  };

  template <typename Self>
  auto& find(this Self& self, engine::SequenceId sequence);

  size_t pages_needed(std::span<const engine::Extension> batch) const;
  std::byte* take_page();
  void drop_page(std::byte* page);

  size_t page_bytes_;
  size_t total_pages_;
  MemoryArena arena_;
  std::vector<std::byte*> spare_pages_;  // the last is the likeliest to be in a cache
  std::unordered_map<std::byte*, size_t> holders_;
  std::unordered_map<engine::SequenceId, Sequence> sequences_;
  unsigned next_id_ = 0;
};

}  // namespace paddock::cpu
