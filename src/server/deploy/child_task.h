#pragma once

#include <optional>
#include <string>

#include "base/os/process.h"
#include "server/deploy/deployer.h"
#include "server/deploy/failure_log.h"

namespace paddock::deploy {

// A Task that is a child process. What it writes to stderr goes to our log, under `name`.
class ChildTask final : public Task {
 public:
  ChildTask(std::string name, const Path& program, const TaskSpec& spec);

  std::optional<std::string> next_line(const std::stop_token& stop) override;
  void cancel() override { process_.kill(); }

  // Passes its output to the log until it ends, however long it is silent.
  // Gives the failure that it reported, if any.
  std::optional<Error> log_until_exit();

  // Its last line that was no result. Not while another thread reads.
  const std::string& last_words() const { return failure_log_.last_words(); }

  Process& process() { return process_; }

 private:
  void note(const Process::Line& line);

  std::string name_;
  Seconds stall_timeout_;
  Process process_;
  FailureLog failure_log_;
};

}  // namespace paddock::deploy
