#include "storage/artifacts/s3/file_part_stream.h"

#include <algorithm>

#include "base/error.h"

namespace paddock::artifacts {

FilePartStream::FilePartStream(const File& file, uint64_t offset, uint64_t bytes)
    : std::iostream(this),
      file_(file),
      offset_(offset),
      bytes_(static_cast<int64_t>(bytes)),
      buffer_(std::min(bytes, uint64_t{1} << 18U)) {}

std::streambuf::int_type FilePartStream::underflow() {
  if (next_ == bytes_) return std::char_traits<char>::eof();
  const auto wanted = std::span(buffer_).first(std::min<size_t>(buffer_.size(), bytes_ - next_));
  try {
    if (file_.read_at(offset_ + next_, std::as_writable_bytes(wanted)) < wanted.size()) {
      paddock::fail(ErrorKind::Invalid, "{} changed while it was being stored",
                    file_.path().string());
    }
  } catch (const Error&) {
    failure_ = std::current_exception();
    return std::char_traits<char>::eof();
  }
  next_ += std::ssize(wanted);
  setg(wanted.data(), wanted.data(), wanted.data() + wanted.size());
  return std::char_traits<char>::to_int_type(wanted.front());
}

std::streampos FilePartStream::seekoff(std::streamoff by, seekdir from, openmode which) {
  const int64_t here = next_ - (egptr() - gptr());
  return seekpos(by + (from == beg ? 0 : from == cur ? here : bytes_), which);
}

std::streampos FilePartStream::seekpos(std::streampos to, openmode /*which*/) {
  if (to < 0 || to > bytes_) return -1;
  next_ = to;
  setg(nullptr, nullptr, nullptr);
  return to;
}

}  // namespace paddock::artifacts
