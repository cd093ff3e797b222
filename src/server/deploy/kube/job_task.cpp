#include "server/deploy/kube/job_task.h"

#include <deque>
#include <utility>

#include "base/log.h"
#include "server/deploy/failure_log.h"
#include "server/deploy/kube/fields.h"
#include "server/deploy/kube/log_cursor.h"
#include "server/deploy/kube/pod_status.h"
#include "server/deploy/kube/progress_watch.h"

namespace paddock::deploy::kube {
namespace {

std::string spec_of(const Json& job) { return text(job, "metadata", "annotations", kSpecNote); }

bool has_ended(const Json& job) {
  return holds(job, "Failed") || holds(job, "FailureTarget") || holds(job, "Complete");
}

class JobTask final : public Task {
 public:
  JobTask(const Workloads& workloads, const TaskSpec& spec)
      : workloads_(workloads),
        api_(workloads.api()),
        wanted_(workloads.manifests().job(spec)),
        name_(name_of(wanted_.object)),
        title_("the Job " + name_),
        watch_(title_, spec.stall_timeout, workloads.options().poll_interval, spec.cluster_work) {}

  std::optional<std::string> next_line(const std::stop_token& stop) override {
    watch_.note_progress();
    while (lines_.empty() && !is_over_) {
      look();
      if (!lines_.empty() || is_over_) break;
      if (const std::optional<Error> stall = watch_.stall()) {
        end(stall);
      } else {
        watch_.pause(stop);
      }
    }
    if (lines_.empty() && failure_) throw Error(*failure_);
    if (lines_.empty()) return std::nullopt;
    std::string line = std::move(lines_.front());
    lines_.pop_front();
    return line;
  }

  void cancel() override { workloads_.discard(kJobs, job_); }

 private:
  void look() {
    if (job_.is_null()) watch_.reach([&] { take_over(); });
    if (job_.is_null()) return;

    // The Job is read before its pod, and the pod before its log, so an end is never seen early.
    std::optional<Json> job;
    std::vector<Json> pods;
    std::string refusal;
    const bool is_reached = watch_.reach([&] {
      job = api_.find(kJobs, name_);
      pods = api_.list(kPods, "batch.kubernetes.io/controller-uid=" + uid_of(job_));
      if (pods.empty()) refusal = why_no_pod();
    });
    if (!is_reached) return;

    const bool is_gone = !job || uid_of(*job) != uid_of(job_) || is_being_deleted(*job);
    if (is_gone) return end(Error(ErrorKind::Unavailable, title_ + " was deleted"));
    if (!pods.empty() && follow(pods.front())) return;
    if (holds(*job, "Failed") || holds(*job, "Complete")) return end(lost(pods));
    watch_.await(awaited(*job, pods, refusal));
  }

  // Leaves job_ null while an older Job of the same name is still being deleted.
  void take_over() {
    std::optional<Json> job = workloads_.find(kJobs, name_);
    const bool is_new = !job;
    if (is_new) job = api_.create(kJobs, wanted_.object);
    if (!job || is_being_deleted(*job)) return;
    if (has_ended(*job) || spec_of(*job) != spec_of(wanted_.object)) {
      log::info("replacing {}", title_);
      return api_.remove(kJobs, *job);
    }
    workloads_.provide_secret(wanted_, *job, is_new);
    log::info("{} {}", is_new ? "created" : "adopted", title_);
    job_ = std::move(*job);
  }

  // False if its container has not run.
  bool follow(const Json& pod) {
    const Json& state =
        field(entry(field(pod, "status", "containerStatuses"), "name", kJobContainer), "state");
    const Json& ended = field(state, "terminated");
    if (ended.is_null() && field(state, "running").is_null()) return false;
    watch_.await("");

    // An eviction is reported as the cause, whatever exit status the container gave.
    if (holds(pod, "DisruptionTarget") || text(pod, "status", "reason") == "Evicted") {
      end(lost({pod}));
      return true;
    }
    std::string log;
    if (!watch_.reach([&] { log = api_.read_log(name_of(pod), kJobContainer, cursor_.since()); })) {
      return true;
    }
    LogCursor::News news = cursor_.advance(log);
    for (const std::string& line : news.errors) failure_log_.note(line);
    for (std::string& line : news.output) {
      if (!failure_log_.take_failure(line)) lines_.push_back(std::move(line));
    }
    // A reading that breaks off between the kubelet and the API server can look whole.
    if (ended.is_null() || !std::exchange(has_read_end_, true) || !news.output.empty()) return true;
    const ExitStatus status = exit_status_of(ended);
    end(status.succeeded() ? std::nullopt : std::optional(failure_log_.explain(title_, status)));
    return true;
  }

  std::string awaited(const Json& job, const std::vector<Json>& pods, const std::string& refusal) {
    if (field(job, "spec", "suspend") == true) return "its turn in the cluster's queue";
    try {
      return pods.empty() ? awaited_without_pod(refusal) : awaited_by(pods, name_);
    } catch (const Error&) {
      cancel();
      throw;
    }
  }

  std::string why_no_pod() const {
    const std::vector<Json> events =
        api_.list(kEvents, "", "reason=FailedCreate,involvedObject.uid=" + uid_of(job_));
    return events.empty() ? "" : text(events.back(), "message");
  }

  Error lost(const std::vector<Json>& pods) const {
    std::string cause;
    for (const Json& pod : pods) {
      cause = text(pod, "status", "message");
      if (cause.empty()) cause = text(condition(pod, "DisruptionTarget"), "message");
    }
    return {ErrorKind::Unavailable,
            fmt::format("{} lost its pod{}{}", title_, cause.empty() ? "" : ": ", cause)};
  }

  void end(std::optional<Error> failure) {
    is_over_ = true;
    failure_ = std::move(failure);
    cancel();
  }

  const Workloads& workloads_;
  const Api& api_;
  const Workload wanted_;
  const std::string name_;
  const std::string title_;
  ProgressWatch watch_;

  Json job_;  // null until it is ours
  LogCursor cursor_;
  FailureLog failure_log_;
  std::deque<std::string> lines_;
  bool has_read_end_ = false;
  bool is_over_ = false;
  std::optional<Error> failure_;
};

}  // namespace

std::unique_ptr<Task> run_job(const Workloads& workloads, const TaskSpec& spec) {
  return std::make_unique<JobTask>(workloads, spec);
}

}  // namespace paddock::deploy::kube
