#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/net/http_client.h"
#include "server/deploy/deployer.h"
#include "server/gateway/breaker.h"
#include "server/gateway/budget/footprint.h"

// The state of the mesh. The mesh's mutex guards all of it.
namespace paddock::gateway {

// The `usual` limits, with a cache of `cache_bytes` where the needs call for one of their own.
deploy::ServiceLimits limits_for(const Needs& needs, uint64_t cache_bytes,
                                 deploy::ServiceLimits usual);

// For how long after its last request a group of tenants has a claim on a worker's memory.
inline constexpr Seconds kTenure(60);

// Each is as a replica's `gpu_bytes`.
bool have_gpu_in_common(std::span<const uint64_t> one, std::span<const uint64_t> other);

// A request that a worker is serving.
struct Visit {
  std::string group;  // of its tenant
  bool is_pinned = false;
  bool is_recalled = false;
  bool is_cut_off = false;
  std::stop_source stop;
};

// One worker.
struct Replica {
  enum class State {
    Starting,
    Ready,
    Leaving,  // takes no more requests, and is stopped once it has none
  };

  int id = 0;
  uint64_t bytes = 0;               // of the host's memory
  std::vector<uint64_t> gpu_bytes;  // as in Resident
  deploy::ServiceLimits limits;
  State state = State::Starting;
  std::list<Visit> in_flight;  // oldest first
  Seconds last_used{0};
  Seconds ready_since{0};
  Seconds load_time{0};
  std::optional<Seconds> draining_since;  // for another model
  Time started;
  std::map<std::string, Breaker> breakers;  // see Pool::breaker_of
  std::optional<Error> death;

  std::unique_ptr<deploy::Service> service;  // null until it has started
  http::Client http;  // its own, so that no connection to a frozen pod outlives it
  std::jthread starter;

  // Whether it is in use and has yet to run for as long as it took to load, or for `max_turn`. Two
  // models that load for minutes would otherwise evict each other after every request.
  bool has_its_turn(Seconds now, Seconds max_turn) const;
};

// The workers that meet one set of needs, whichever submissions share it.
struct Pool {
  Needs needs;
  std::string name;  // of its first user, for the log
  std::set<std::string> users;

  Footprint footprint;
  deploy::ServiceLimits limits;          // but for those of a replica's GPUs
  Clearing clearing = Clearing::Nobody;  // for its next start
  Seconds no_clearing_before{0};

  std::vector<std::unique_ptr<Replica>> replicas;
  Seconds last_used{0};
  std::map<std::string, Seconds> last_used_by;  // each group of tenants
  std::multiset<std::string> waiting;           // the group of each request that has no replica yet
  bool wants_spare = false;  // one more replica, if there is room for it as things are
  Seconds no_spare_before{0};

  Breaker restarts{1};  // hears of crashes and failed starts, and is closed by a reply
  int failed_starts = 0;
  std::optional<Error> start_failure;

  std::unordered_map<uint64_t, int> homes;  // conversation -> replica

  int count(Replica::State state) const;
  Resident::Use use_of(const Replica& replica) const;
  bool has_untaken_room_on(size_t gpu) const;  // for a worker that is starting, or a reservation

  // In front of an endpoint each group of tenants has its own, so that requests which that fails
  // on cannot shut others out.
  Breaker& breaker_of(Replica& replica, const std::string& group) const;

  // Null if no ready replica outside `avoid` admits a request. The choice is remembered.
  Replica* choose(uint64_t conversation, const std::string& group, std::span<const int> avoid,
                  Seconds now);

  // Corrects the estimates by what a worker that has just started says of itself.
  void reweigh(Replica& replica, const deploy::ServiceInfo& worker);

  // Takes a replica that has crashed or stopped answering out of use. Repeats are harmless.
  void mark_dead(Replica& replica, const Error& cause, Seconds now);
  void notice_deaths(Seconds now);

  std::unique_ptr<Replica> remove(const Replica& replica);
};

// Such as "its worker was killed by signal 9".
Error death_of_worker(std::string_view ending);

}  // namespace paddock::gateway
