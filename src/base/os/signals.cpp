#include "base/os/signals.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/os/machine.h"
#include "base/os/process.h"

namespace paddock {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<int> stop_pipe{-1};

void handle_stop_signals(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

void note_stop(int /*signal*/) {
  const int saved_errno = errno;
  handle_stop_signals(SIG_DFL);
  [[maybe_unused]] const auto written = write(stop_pipe.load(), "!", 1);
  errno = saved_errno;
}

// The parent holds the only other end of our standard input, and the system closes that for it.
void exit_when_input_closes() {
  char ignored = 0;
  ssize_t count = 0;
  do {
    count = read(STDIN_FILENO, &ignored, 1);
  } while (count > 0 || (count < 0 && errno == EINTR));
  std::_Exit(1);
}

// The usual soft limit of 1,024 is less than a server's open streams need.
void allow_many_open_files() {
  constexpr rlim_t kWanted = 10240;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= kWanted) return;
  limit.rlim_cur = std::min(kWanted, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void prepare_process() {
  // Both are inherited. With SIGCHLD ignored the system discards children's exit statuses, and with
  // SIGTERM blocked nothing could ask this process to stop.
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);

  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  allow_many_open_files();
  if (environment_variable(Process::kChildMark)) std::thread(exit_when_input_closes).detach();
}

StopSignal::StopSignal() {
  stop_pipe = pipe_.write_end.number();
  handle_stop_signals(note_stop);
}

StopSignal::~StopSignal() {
  handle_stop_signals(SIG_DFL);
  stop_pipe = -1;
}

void StopSignal::wait() const {
  while (!wait_for(std::chrono::hours(1))) {
  }
}

bool StopSignal::wait_for(Seconds timeout) const {
  // The byte is never read, so the pipe stays readable for every waiter.
  pollfd readable{.fd = pipe_.read_end.number(), .events = POLLIN};
  int ready = 0;
  do {
    ready = poll(&readable, 1, static_cast<int>(std::ceil(timeout.count() * 1000)));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

}  // namespace paddock
