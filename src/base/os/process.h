#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/os/files.h"
#include "base/os/pipe.h"

namespace paddock {

struct Command {
  Path program;  // not looked up in PATH, and never given to a shell
  std::vector<std::string> arguments;

  // Changes to our own environment; an empty value removes the variable. Secrets go here, since
  // any user of the machine can read arguments.
  std::map<std::string, std::string> environment;

  // For a program that is not ours and starts others: all of them are killed with it, and when we
  // die, however that happens.
  bool kills_descendants = false;
};

struct ExitStatus {
  int code = 0;
  int signal = 0;  // the one that killed it, or 0

  bool succeeded() const { return code == 0 && signal == 0; }
  std::string describe() const;  // "exited with status 2", "was killed by signal 9"
};

// A child process. It is killed when this is destroyed, and a child that calls prepare_process also
// ends when we die. A terminal's Ctrl-C does not reach it. One thread at a time may read; any may
// wait or kill.
class Process {
 public:
  // Set in the environment of every child.
  static constexpr const char* kChildMark = "PADDOCK_CHILD";

  enum class Stream { Output, Errors };
  struct Line {
    Stream stream;
    std::string text;  // without its line end
  };

  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  int id() const { return id_; }

  // Gives nothing if the time passes or the output has ended. A line over 16 MiB comes in pieces.
  std::optional<Line> read_line(Seconds timeout);
  bool output_ended() const;

  void terminate();  // SIGTERM
  void kill();       // SIGKILL

  // Gives nothing if the child is still running by then.
  std::optional<ExitStatus> wait_for(Seconds timeout);
  ExitStatus wait();

 private:
  struct Source {
    Stream stream;
    Descriptor pipe;
    std::string unread;
  };

  std::optional<Line> take_line();
  bool read_more(Seconds timeout);

  int id_ = 0;
  Descriptor lifeline_;
  std::optional<Pipe> tripwire_;  // closing it kills the child's process group
  std::array<Source, 2> sources_;

  // Keeps a signal from reaching another process that has taken over the id.
  std::mutex mutex_;
  std::optional<ExitStatus> status_;
};

// An executable file: `name` itself if it has a slash, else the first of that name in PATH.
std::optional<Path> find_program(std::string_view name);

// The program that this process runs. It can be started even after a rebuild has replaced the file.
Path own_executable();

}  // namespace paddock
