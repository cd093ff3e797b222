#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "base/clock.h"
#include "server/lifecycle/jobs/periodic.h"
#include "server/store/database.h"

namespace paddock::lifecycle {

// Makes one of the servers on a database its leader, through a lease there. A leader that stops
// hands over at once, and one that is killed is replaced after kLease. Any thread may call.
class Leadership {
 public:
  static constexpr Seconds kLease{8};

  enum class Candidacy {
    Standing,  // leads whenever it can
    OnDemand,  // only within `lead`: a command's server would soon be gone again
  };

  Leadership(store::Database& database, const Clock& clock, Candidacy candidacy);
  Leadership(const Leadership&) = delete;
  Leadership& operator=(const Leadership&) = delete;
  ~Leadership();

  // Costs no query. If the lease cannot be renewed, this turns false before another can take it.
  bool is_leader() const;

  // Runs `work` if this server leads or, with no other leader, can for that long. Else false.
  bool lead(const std::function<void()>& work);

  // One round of taking or renewing the lease, as the background thread makes them.
  void campaign();

 private:
  void want(int change);

  store::Database& database_;
  const Clock& clock_;
  const std::string holder_;
  std::atomic<Time> renewed_{};  // the start of 1970 unless we hold the lease

  std::mutex mutex_;
  int wanted_by_;
  std::optional<Periodic> campaigning_;
};

}  // namespace paddock::lifecycle
