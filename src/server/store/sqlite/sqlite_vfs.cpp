// The offsets are those of https://www.sqlite.org/fileformat2.html, which never change.
#include "server/store/sqlite/sqlite_vfs.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace paddock::store {
namespace {

using Bytes = std::span<const uint8_t>;

size_t big_endian(Bytes bytes, size_t offset, size_t length) {
  size_t number = 0;
  for (const uint8_t byte : bytes.subspan(offset, length)) number = number << 8U | byte;
  return number;
}

// Overflow and free-list pages start with a page number, whose first byte is 0 or 1 in a file of
// under 2^25 pages, and so no b-tree's. The header may be older than the page, hence the margin.
bool has_recognizable_pages(sqlite3_file* file, size_t page_size) {
  constexpr size_t kMaxPages = size_t{1} << 24U;
  std::array<uint8_t, 100> header{};
  if (file->pMethods->xRead(file, header.data(), header.size(), 0) != SQLITE_OK) return false;
  return big_endian(header, 16, 2) == page_size && big_endian(header, 28, 4) < kMaxPages;
}

// Auto-vacuum's pointer maps stand at fixed places, and each entry starts with a type of up to 5,
// so one can start as an interior page does. The header cannot rule them out: another program may
// have turned auto-vacuum on, and a partial checkpoint writes other pages before that one.
bool may_be_pointer_map(Bytes page, size_t page_number) {
  constexpr size_t kEntryBytes = 5;
  constexpr uint8_t kMaxType = 5;
  return (page_number - 2) % (page.size() / kEntryBytes + 1) == 0 && page[0] <= kMaxType &&
         page[kEntryBytes] <= kMaxType;
}

// What lies between a b-tree page's cell pointers and its cells. Empty unless it proves to be one.
std::span<uint8_t> unallocated_space(std::span<uint8_t> page) {
  const bool is_interior = page[0] == 2 || page[0] == 5;
  const bool is_leaf = page[0] == 10 || page[0] == 13;
  const size_t cells = big_endian(page, 3, 2);
  if (!is_leaf && (!is_interior || cells == 0)) return {};
  const size_t pointers = is_leaf ? 8 : 12;
  const size_t start = pointers + 2 * cells;
  const size_t end = big_endian(page, 5, 2);
  if (start > end || end > page.size()) return {};
  const auto points_to_content = [&](size_t at) {
    const size_t target = big_endian(page, at, 2);
    return target >= end && target < page.size();
  };
  const bool has_free_block = big_endian(page, 1, 2) != 0;
  if (has_free_block && !points_to_content(1)) return {};
  for (size_t at = pointers; at < start; at += 2) {
    if (!points_to_content(at)) return {};
  }
  return page.subspan(start, end - start);
}

// Stands after the system's own data in an open file. The file's pMethods points to it.
struct ClearingMethods {
  sqlite3_io_methods methods;
  const sqlite3_io_methods* original;
};

int write_cleared(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
  const auto write = reinterpret_cast<const ClearingMethods*>(file->pMethods)->original->xWrite;
  // The first page holds only the header and the schema.
  if (offset == 0 || !has_recognizable_pages(file, size) || offset % size != 0) {
    return write(file, data, size, offset);
  }
  const Bytes given(static_cast<const uint8_t*>(data), size);
  if (may_be_pointer_map(given, offset / size + 1)) return write(file, data, size, offset);
  std::vector<uint8_t> page(given.begin(), given.end());
  std::ranges::fill(unallocated_space(page), 0);
  return write(file, page.data(), size, offset);
}

int open_clearing(sqlite3_vfs* vfs, const char* name, sqlite3_file* file, int flags, int* granted) {
  auto* system = static_cast<sqlite3_vfs*>(vfs->pAppData);
  const int result = system->xOpen(system, name, file, flags, granted);
  if (result != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0) return result;
  auto* clearing = new (reinterpret_cast<std::byte*>(file) + system->szOsFile)
      ClearingMethods{*file->pMethods, file->pMethods};
  clearing->methods.xWrite = write_cleared;
  file->pMethods = &clearing->methods;
  return result;
}

}  // namespace

const char* clearing_vfs() {
  static sqlite3_vfs vfs;
  static const char* const name = [] {
    sqlite3_vfs* system = sqlite3_vfs_find(nullptr);
    vfs = *system;
    vfs.zName = "paddock";
    vfs.szOsFile += sizeof(ClearingMethods);
    vfs.pAppData = system;
    vfs.xOpen = open_clearing;
    sqlite3_vfs_register(&vfs, /*makeDflt=*/0);
    return vfs.zName;
  }();
  return name;
}

}  // namespace paddock::store
