#include "base/os/pipe.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace paddock {
namespace {

bool open_pipe(std::array<int, 2>& ends) {
#ifdef __linux__
  return pipe2(ends.data(), O_CLOEXEC) == 0;
#else
  return pipe(ends.data()) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
         fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
#endif
}

}  // namespace

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (!open_pipe(ends)) {
    fail(ErrorKind::Unavailable, "cannot open a pipe: {}; raise the limit on open files",
         std::generic_category().message(errno));
  }
  read_end = Descriptor(ends[0]);
  write_end = Descriptor(ends[1]);
}

}  // namespace paddock
