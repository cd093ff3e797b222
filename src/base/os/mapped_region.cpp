#include "base/os/mapped_region.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

namespace paddock {

MappedRegion::MappedRegion(const File& file, uint64_t offset, size_t size) {
  if (size == 0) return;
  lead_ = offset % static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
  void* start = ::mmap(nullptr, lead_ + size, PROT_READ, MAP_PRIVATE, file.descriptor(),
                       static_cast<off_t>(offset - lead_));
  if (start == MAP_FAILED) fail_on_file("read", file.path(), errno);
  pages_ = {static_cast<std::byte*>(start), lead_ + size};
}

MappedRegion::~MappedRegion() {
  if (!pages_.empty()) ::munmap(pages_.data(), pages_.size());
}

}  // namespace paddock
