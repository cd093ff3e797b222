#include "base/os/process.h"

#include <csignal>

#include "base/os/signals.h"
#include "support/errors.h"

namespace paddock {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

std::vector<std::string> lines_of(Process& process, Process::Stream stream) {
  std::vector<std::string> lines;
  while (const auto line = process.read_line(60s)) {
    if (line->stream == stream) lines.push_back(line->text);
  }
  return lines;
}

TEST(Process, ArgumentsReachTheChildAsTheyAre) {
  Process child({"/usr/bin/printf", {"%s\\n%s", "$HOME; ls *", "no line end"}});
  EXPECT_THAT(lines_of(child, Process::Stream::Output), ElementsAre("$HOME; ls *", "no line end"));
  EXPECT_TRUE(child.output_ended());
  EXPECT_TRUE(child.wait().succeeded());
}

TEST(Process, TheEnvironmentIsChangedForTheChildAlone) {
  Process child({"/bin/sh",
                 {"-c", R"(echo "$GREETING ${HOME-unset}" >&2; exit 3)"},
                 {{"GREETING", "hello"}, {"HOME", ""}}});
  EXPECT_THAT(lines_of(child, Process::Stream::Errors), ElementsAre("hello unset"));
  EXPECT_EQ(child.wait().describe(), "exited with status 3");
}

TEST(Process, ASilentChildTimesOutAndCanBeKilled) {
  Process child({"/bin/sleep", {"600"}});
  EXPECT_FALSE(child.read_line(10ms));
  EXPECT_FALSE(child.output_ended());
  EXPECT_FALSE(child.wait_for(0s));
  child.kill();
  EXPECT_EQ(child.wait().describe(), "was killed by signal 9");
}

TEST(Process, AChildWhoseStatusIsLostHasNotSucceeded) {
  const auto usual = std::signal(SIGCHLD, SIG_IGN);
  const ExitStatus status = Process({"/bin/sh", {"-c", "exit 3"}}).wait();
  std::signal(SIGCHLD, usual);
  EXPECT_FALSE(status.succeeded());
  EXPECT_EQ(status.describe(), "ended, and its exit status was lost");
}

TEST(Process, AChildInheritsNoIgnoredOrBlockedSignal) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  const auto usual = std::signal(SIGUSR2, SIG_IGN);
  for (const int signal : {SIGUSR1, SIGUSR2}) {
    Process child({"/bin/sleep", {"30"}});
    kill(child.id(), signal);
    EXPECT_EQ(child.wait().signal, signal);
  }
  std::signal(SIGUSR2, usual);
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
}

TEST(Process, AMissingProgramIsNamed) {
  EXPECT_THAT([] { Process({"/no/such/program"}); },
              fails_with(ErrorKind::Internal, "cannot start /no/such/program"));
}

TEST(StopSignal, NotesTheSignalInsteadOfDying) {
  const StopSignal stop;
  EXPECT_FALSE(stop.received());
  std::raise(SIGTERM);
  EXPECT_TRUE(stop.received());
  stop.wait();
}

TEST(Clock, TimestampsAreWholeSecondsInUtc) {
  const Time time = std::chrono::sys_days(2025y / 5 / 16) + 4h + 49min + 42s + 900ms;
  EXPECT_EQ(format_timestamp(time), "2025-05-16T04:49:42+00:00");
  EXPECT_EQ(format_date(time), "2025-05-16");
}

}  // namespace
}  // namespace paddock
