#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "server/deploy/deployer.h"

namespace paddock::deploy::kube {

// Tracks the polling of something on the cluster, to give up once it has gone too long without
// progress. Time spent in the cluster's queue does not count. For one thread at a time.
class ProgressWatch {
 public:
  ProgressWatch(std::string subject, Seconds timeout, Seconds interval,
                const std::optional<ClusterWork>& cluster_work);

  // Runs `call`, which asks the API server or a worker. False if that is out of reach for now.
  bool reach(const std::function<void()>& call);

  // Records what it is queued for, or "" if it is not. Throws Unavailable if there is no `on_wait`,
  // or once it has been queued for its `max_wait`.
  void await(const std::string& what);

  void note_progress() { idle_.restart(); }

  // The error to give up with, once it has been too long.
  std::optional<Error> stall() const;

  // Sleeps until the next look. Throws Unavailable on a stop.
  void pause(const std::stop_token& stop) const;

 private:
  std::string subject_;
  Seconds timeout_;
  Seconds interval_;
  std::function<void(std::string_view)> on_wait_;
  std::optional<Seconds> max_wait_;
  Stopwatch idle_;
  Stopwatch queued_;
  bool is_queued_ = false;
  std::string last_trouble_;
};

}  // namespace paddock::deploy::kube
