#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/os/files.h"

namespace paddock {

// Part of a file, readable as memory that the system loads on demand and may take back at any
// time. It may outlive the File, but must lie within it.
class MappedRegion {
 public:
  MappedRegion(const File& file, uint64_t offset, size_t size);
  MappedRegion(const MappedRegion&) = delete;
  MappedRegion& operator=(const MappedRegion&) = delete;
  ~MappedRegion();

  std::span<const std::byte> bytes() const { return std::span(pages_).subspan(lead_); }

 private:
  std::span<std::byte> pages_;
  size_t lead_ = 0;  // bytes of the first page before the region
};

}  // namespace paddock
