#include "base/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#include <mach-o/dyld.h>
#endif

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cmath>
#include <csignal>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/os/machine.h"
#include "base/strings.h"

namespace paddock {
namespace {

constexpr size_t kMaxLine = size_t{16} << 20U;
constexpr int kLostStatus = -1;  // something else has reaped the child

char** own_environment() {
#ifdef __APPLE__
  return *_NSGetEnviron();
#else
  return environ;
#endif
}

std::vector<std::string> environment_with(std::map<std::string, std::string> changes) {
  changes[Process::kChildMark] = "1";
  std::vector<std::string> entries;
  for (char** entry = own_environment(); *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (!value.empty()) entries.push_back(name + "=" + value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) {
    if (text.contains('\0')) fail(ErrorKind::Invalid, "a command cannot hold a NUL character");
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const Command& command, const std::array<int, 3>& standard_streams) {
  // Process lists show the first word, so it is the program's real name rather than a link's.
  std::error_code no_link;
  const Path target = std::filesystem::read_symlink(command.program, no_link);
  std::vector<std::string> words{
      command.program == own_executable() && !no_link ? target.string() : command.program.string()};
  words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  std::vector<std::string> entries = environment_with(command.environment);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(entries);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) {
    posix_spawn_file_actions_adddup2(&actions, standard_streams[stream], stream);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  // A child inherits ignored and blocked signals, and few programs expect any.
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);

  pid_t id = 0;
  const int failure =
      posix_spawn(&id, command.program.c_str(), &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    fail(failure == EAGAIN || failure == ENOMEM ? ErrorKind::Unavailable : ErrorKind::Internal,
         "cannot start {}: {}", words.front(), std::generic_category().message(failure));
  }
  return id;
}

// When one end of a pipe closes, the kernel signals the owner of the other. Both ends are ours, so
// our death kills the group with no help from any process that could be killed along with us.
void kill_group_on_close([[maybe_unused]] const Pipe& pipe, [[maybe_unused]] pid_t group) {
#ifdef F_SETSIG
  for (const Descriptor* end : {&pipe.read_end, &pipe.write_end}) {
    fcntl(end->number(), F_SETOWN, -group);
    fcntl(end->number(), F_SETSIG, SIGKILL);
    fcntl(end->number(), F_SETFL, O_ASYNC);
  }
#endif
}

// Nothing while the child runs.
std::optional<ExitStatus> reap(pid_t id) {
  int status = 0;
  const pid_t found = waitpid(id, &status, WNOHANG);
  if (found == 0) return std::nullopt;
  if (found < 0) return ExitStatus{.code = kLostStatus};
  return WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                             : ExitStatus{.code = WEXITSTATUS(status)};
}

}  // namespace

std::string ExitStatus::describe() const {
  if (code == kLostStatus) return "ended, and its exit status was lost";
  return signal != 0 ? fmt::format("was killed by signal {}", signal)
                     : fmt::format("exited with status {}", code);
}

Process::Process(const Command& command) {
  Pipe input;
  Pipe output;
  Pipe errors;
  if (command.kills_descendants) tripwire_.emplace();
  id_ = spawn(command,
              {input.read_end.number(), output.write_end.number(), errors.write_end.number()});
  if (tripwire_) kill_group_on_close(*tripwire_, id_);
  lifeline_ = std::move(input.write_end);
  sources_[0] = {Stream::Output, std::move(output.read_end)};
  sources_[1] = {Stream::Errors, std::move(errors.read_end)};
}

Process::~Process() {
  kill();
  wait();
}

std::optional<Process::Line> Process::read_line(Seconds timeout) {
  const Stopwatch watch;
  while (true) {
    if (auto line = take_line()) return line;
    if (output_ended() || !read_more(timeout - watch.elapsed())) return {};
  }
}

bool Process::output_ended() const {
  return std::ranges::all_of(sources_, [](const Source& source) {
    return !source.pipe.is_open() && source.unread.empty();
  });
}

std::optional<Process::Line> Process::take_line() {
  for (Source& source : sources_) {
    const size_t end = source.unread.find('\n');
    const bool is_whole = end != std::string::npos || !source.pipe.is_open();
    if (source.unread.empty() || (!is_whole && source.unread.size() < kMaxLine)) continue;
    Line line{source.stream, source.unread.substr(0, end)};
    source.unread.erase(0, line.text.size() + 1);
    return line;
  }
  return {};
}

bool Process::read_more(Seconds timeout) {
  std::array<pollfd, 2> pipes{};
  for (size_t i = 0; i < pipes.size(); ++i) pipes[i] = {sources_[i].pipe.number(), POLLIN, 0};
  const double milliseconds = std::clamp(std::ceil(timeout.count() * 1000), 0.0, double{INT_MAX});
  if (poll(pipes.data(), pipes.size(), static_cast<int>(milliseconds)) == 0) return false;

  std::array<char, 65536> buffer{};
  for (size_t i = 0; i < pipes.size(); ++i) {
    if (pipes[i].revents == 0) continue;
    const ssize_t count = read(pipes[i].fd, buffer.data(), buffer.size());
    if (count > 0) {
      sources_[i].unread.append(buffer.data(), count);
    } else if (count == 0 || errno != EINTR) {
      sources_[i].pipe = Descriptor();
    }
  }
  return true;
}

void Process::terminate() {
  const std::scoped_lock lock(mutex_);
  if (tripwire_ || !status_) ::kill(tripwire_ ? -id_ : id_, SIGTERM);
}

void Process::kill() {
  const std::scoped_lock lock(mutex_);
  if (!status_) ::kill(id_, SIGKILL);
  tripwire_.reset();
}

std::optional<ExitStatus> Process::wait_for(Seconds timeout) {
  const Stopwatch watch;
  while (true) {
    {
      const std::scoped_lock lock(mutex_);
      if (!status_) status_ = reap(id_);
      if (status_ || watch.elapsed() >= timeout) return status_;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

ExitStatus Process::wait() { return *wait_for(Seconds::max()); }

std::optional<Path> find_program(std::string_view name) {
  const auto can_run = [](const Path& file) {
    std::error_code absent;
    return is_regular_file(file, absent) && access(file.c_str(), X_OK) == 0;
  };
  if (name.contains('/')) return can_run(name) ? std::optional<Path>(name) : std::nullopt;
  const std::string search_path = environment_variable("PATH").value_or("");
  for (const std::string_view folder : split(search_path, ':')) {
    if (!folder.empty() && can_run(Path(folder) / name)) return Path(folder) / name;
  }
  return std::nullopt;
}

Path own_executable() {
#ifdef __APPLE__
  std::array<char, PATH_MAX> path{};
  auto size = static_cast<uint32_t>(path.size());
  _NSGetExecutablePath(path.data(), &size);
  return path.data();
#else
  return "/proc/self/exe";
#endif
}

}  // namespace paddock
