#pragma once

#include <cstdint>
#include <exception>
#include <istream>
#include <vector>

#include "base/os/files.h"

namespace paddock::artifacts {

// Reads and seeks within a part of a file, which must outlive it. Several may share one file.
class FilePartStream final : private std::streambuf, public std::iostream {
 public:
  FilePartStream(const File& file, uint64_t offset, uint64_t bytes);

  // A read that fails ends the stream early. This is its Error, if there was one.
  std::exception_ptr failure() const { return failure_; }

 private:
  std::streambuf::int_type underflow() override;
  std::streampos seekoff(std::streamoff by, seekdir from, openmode which) override;
  std::streampos seekpos(std::streampos to, openmode which) override;

  const File& file_;
  uint64_t offset_;
  int64_t bytes_;
  int64_t next_ = 0;  // the place in the part at which the buffer's content ends
  std::vector<char> buffer_;
  std::exception_ptr failure_;
};

}  // namespace paddock::artifacts
