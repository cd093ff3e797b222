#include "base/memory_arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "base/rounding.h"

namespace paddock {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20U;
constexpr size_t kMinMapping = size_t{256} << 20U;

}  // namespace

MemoryArena::~MemoryArena() {
  for (const std::span<std::byte> mapping : mappings_) munmap(mapping.data(), mapping.size());
}

std::byte* MemoryArena::allocate(size_t bytes) {
  bytes = round_up(bytes, kCacheLine);
  if (bytes > unused_.size()) {
    const size_t size = std::max(bytes, kMinMapping) + kHugePage;
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
      fail(ErrorKind::Unavailable,
           "out of memory: {} MB more were needed. Stop other programs or use a smaller model",
           size >> 20U);
    }
#ifdef MADV_HUGEPAGE
    madvise(start, size, MADV_HUGEPAGE);
#endif
    mappings_.emplace_back(static_cast<std::byte*>(start), size);
    unused_ = mappings_.back().subspan(-reinterpret_cast<uintptr_t>(start) % kHugePage);
  }
  std::byte* buffer = unused_.data();
  unused_ = unused_.subspan(bytes);
  return buffer;
}

}  // namespace paddock
