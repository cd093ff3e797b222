#include "server/deploy/child_task.h"

#include "base/error.h"
#include "base/log.h"
#include "base/strings.h"
#include "server/deploy/server_secrets.h"

namespace paddock::deploy {
namespace {

constexpr Seconds kStopLatency{0.05};

}  // namespace

ChildTask::ChildTask(std::string name, const Path& program, const TaskSpec& spec)
    : name_(std::move(name)),
      stall_timeout_(spec.stall_timeout),
      process_(without_server_secrets({program, spec.arguments, spec.secrets})) {}

std::optional<std::string> ChildTask::next_line(const std::stop_token& stop) {
  const Stopwatch silence;
  while (!stop.stop_requested()) {
    if (std::optional<Process::Line> line = process_.read_line(kStopLatency)) {
      if (line->stream == Process::Stream::Errors) {
        note(*line);
      } else if (!failure_log_.take_failure(line->text)) {
        return std::move(line->text);
      }
    } else if (process_.output_ended()) {
      if (const auto status = process_.wait_for(kStopLatency)) {
        if (!status->succeeded()) throw failure_log_.explain(name_, *status);
        return std::nullopt;
      }
    }
    if (silence.elapsed() > stall_timeout_) {
      fail(ErrorKind::Unavailable, "{} made no progress for {:g} s and was given up", name_,
           stall_timeout_.count());
    }
  }
  fail(ErrorKind::Unavailable, "{} was stopped", name_);
}

std::optional<Error> ChildTask::log_until_exit() {
  while (!process_.output_ended()) {
    const auto line = process_.read_line(std::chrono::hours(1));
    if (!line) continue;
    if (line->stream == Process::Stream::Output) failure_log_.take_failure(line->text);
    note(*line);
  }
  return failure_log_.reported();
}

void ChildTask::note(const Process::Line& line) {
  if (trim(line.text).empty()) return;
  log::debug("{}: {}", name_, line.text);
  failure_log_.note(line.text);
}

}  // namespace paddock::deploy
