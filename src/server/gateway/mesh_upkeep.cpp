#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/log.h"
#include "server/gateway/mesh.h"
#include "server/gateway/routing.h"

namespace paddock::gateway {
namespace {

using State = Replica::State;

constexpr Metrics::Name kWorkers{"paddock_workers", "Workers that run or are starting"};
constexpr Metrics::Name kMemory{"paddock_worker_memory_bytes", "What they take of the budget"};
constexpr Metrics::Name kStarts{"paddock_worker_start_seconds", "Time for a worker to start"};
constexpr Metrics::Name kStops{"paddock_worker_stops_total", "Workers that ended, by reason"};

// How long a model waits for another to fall idle before that one is told to make way.
constexpr Seconds kCourtesy(1);

// The part of `room_timeout` for which a worker that is making way may keep another tenant waiting.
constexpr double kMaxDrain = 0.25;

// The part of it for which a worker that was slow to load is left alone.
constexpr double kMaxTurn = 0.5;

// For a model that has failed to start even after others made way.
constexpr std::chrono::minutes kClearingPause(10);

// What a group of tenants has in use.
struct Holding {
  uint64_t host = 0;
  uint64_t gpus = 0;
};

}  // namespace

void Mesh::advance() {
  if (closing_) return;
  for (Pool& pool : pools_) sweep(pool);
  std::erase_if(claims_, [](const Claim& claim) { return claim.pool->waiting.empty(); });
  while (!claims_.empty() && grant(claims_.front())) claims_.pop_front();
  grant_on_other_gpus();
  for (Pool& pool : pools_) start_spare(pool);
  shed_surplus();
  pools_.remove_if([&](const Pool& pool) {
    const bool unwanted = pool.users.empty() || now() - pool.last_used > options_.idle_timeout;
    return unwanted && pool.replicas.empty() && pool.waiting.empty();
  });
  if (!stopped_.empty()) changed_.notify_all();
}

void Mesh::sweep(Pool& pool) {
  const bool is_released = pool.users.empty() && pool.waiting.empty();
  if (is_released) pool.wants_spare = false;
  for (size_t i = pool.replicas.size(); i-- > 0;) {
    Replica& replica = *pool.replicas[i];
    if (replica.state == State::Starting && is_released) replica.starter.request_stop();
    if (replica.state == State::Starting || !replica.in_flight.empty()) {
      if (is_released && replica.state == State::Ready) replica.state = State::Leaving;
      continue;
    }
    const bool idle = pool.waiting.empty() && now() - replica.last_used > options_.idle_timeout;
    const std::string_view reason = replica.death                     ? "failed"
                                    : is_released                     ? "retired"
                                    : replica.state == State::Leaving ? "memory"
                                    : idle                            ? "idle"
                                                                      : "";
    if (!reason.empty()) stopped_.push_back(stop_using({&pool, &replica}, reason));
  }
}

// A worker may turn out larger than was thought before it started. One alone may exceed the budget.
void Mesh::shed_surplus() {
  size_t workers = 0;
  for (const Pool& pool : pools_) workers += pool.replicas.size();
  const Plan plan = plan_for(nullptr).value();
  for (const Occupant& occupant : plan.evictions) {
    if (workers-- == 1 || occupant.pool->use_of(*occupant.replica) != Resident::Use::Idle) return;
    stopped_.push_back(stop_using(occupant, "memory"));
  }
}

// The other groups whose workers take no more than an equal share of the host and of the GPUs.
std::set<std::string> Mesh::groups_to_spare(const std::string& claimant) const {
  std::map<std::string, Holding> held{{claimant, {}}};
  for (const Pool& pool : pools_) {
    for (const auto& [group, used] : pool.last_used_by) {
      if (now() - used > kTenure) continue;
      Holding& holding = held[group];
      for (const auto& replica : pool.replicas) {
        holding.host += replica->bytes;
        for (const uint64_t bytes : replica->gpu_bytes) holding.gpus += bytes;
      }
    }
  }
  std::set<std::string> spared;
  for (const auto& [group, holding] : held) {
    const bool is_within =
        holding.host <= budget_ / held.size() && holding.gpus <= gpu_budget() / held.size();
    if (group != claimant && is_within) spared.insert(group);
  }
  return spared;
}

std::optional<Mesh::Plan> Mesh::plan_for(const Pool* pool, const std::string& group) {
  const std::set<std::string> spared =
      group.empty() ? std::set<std::string>() : groups_to_spare(group);
  std::vector<Occupant> occupants;
  std::vector<Resident> residents;
  for (Pool& other : pools_) {
    const bool goes_last = std::ranges::any_of(other.last_used_by, [&](const auto& use) {
      return spared.contains(use.first) && now() - use.second <= kTenure;
    });
    for (const auto& replica : other.replicas) {
      const bool is_spared = goes_last && replica->state != State::Leaving;
      occupants.push_back({&other, replica.get(), is_spared});
      residents.push_back({replica->bytes,
                           is_spared ? Resident::Use::Spared : other.use_of(*replica),
                           replica->last_used, replica->gpu_bytes});
    }
  }

  Plan plan;
  std::vector<size_t> evictions;
  if (pool != nullptr) plan = {.bytes = pool->footprint.total(), .limits = pool->limits};
  if (pool != nullptr && pool->footprint.gpu) {
    const auto placement =
        place_on_gpus(*pool->footprint.gpu, gpu_rooms(true), residents, pool->clearing);
    if (!placement) return std::nullopt;
    assign_gpus(pool->footprint, *placement, plan);
    evictions = placement->evictions;
  }
  // Those who leave a GPU make room on the host too.
  for (const size_t i : evictions) residents[i].bytes = 0;
  for (const size_t i : choose_evictions(residents, plan.bytes, budget_)) {
    if (residents[i].bytes != 0) evictions.push_back(i);
  }
  for (const size_t i : evictions) plan.evictions.push_back(occupants[i]);
  return plan;
}

std::unique_ptr<Replica> Mesh::stop_using(const Occupant& occupant, std::string_view reason) {
  log::info("{}: worker stopped ({})", occupant.pool->name, reason);
  metrics_.count(kStops, 1, {{"reason", std::string(reason)}});
  if (!occupant.replica->gpu_bytes.empty()) last_gpu_stop_ = now();
  return occupant.pool->remove(*occupant.replica);
}

bool Mesh::grant(const Claim& claim) {
  const std::optional<Plan> plan = plan_for(claim.pool, claim.group);
  if (!plan) return true;  // those who wait for it will say why
  bool all_idle = true;
  for (const auto& [pool, replica, is_spared] : plan->evictions) {
    const bool has_turn = replica->has_its_turn(now(), options_.room_timeout * kMaxTurn);
    if (!has_turn && pool->use_of(*replica) == Resident::Use::Idle) continue;
    all_idle = false;
    // A model under steady load is never idle. One that has requests waiting for it to start
    // serves those first, or two models could evict each other for ever and answer nobody.
    const bool may_drain = replica->state == State::Ready && pool->waiting.empty() && !has_turn;
    if (may_drain && now() - claim.since > kCourtesy) replica->state = State::Leaving;
    if (replica->state == State::Leaving) drain(*replica);
  }
  if (!all_idle) return false;
  Replicas evicted;
  for (const Occupant& occupant : plan->evictions) {
    evicted.push_back(stop_using(occupant, "memory"));
  }
  start(*claim.pool, *plan, std::move(evicted));
  return true;
}

// The first claim may wait minutes for a load, which is no reason to leave another GPU empty.
void Mesh::grant_on_other_gpus() {
  if (claims_.size() < 2) return;
  const std::optional<Plan> first = plan_for(claims_.front().pool, claims_.front().group);
  if (!first || first->gpu_bytes.empty()) return;
  for (auto claim = claims_.begin() + 1; claim != claims_.end();) {
    const std::optional<Plan> plan = plan_for(claim->pool, claim->group);
    const bool may_pass = plan && plan->evictions.empty() && !plan->gpu_bytes.empty() &&
                          !have_gpu_in_common(plan->gpu_bytes, first->gpu_bytes);
    if (may_pass) start(*claim->pool, *plan, {});
    claim = may_pass ? claims_.erase(claim) : claim + 1;
  }
}

// A flood, or one long request, could otherwise keep a worker for as long as it likes. The oldest
// request is not recalled, so that each turn of a model can answer one.
void Mesh::drain(Replica& replica) {
  if (!replica.draining_since) replica.draining_since = now();
  const Seconds taken = now() - *replica.draining_since;
  const bool is_overdue = taken > options_.room_timeout * kMaxDrain;
  if (!is_overdue && taken < options_.drain_timeout) return;

  std::set<std::string_view> waiting;
  for (const Claim& claim : claims_) waiting.insert_range(claim.pool->waiting);
  for (Visit& visit : replica.in_flight) {
    const bool holds_up_others = waiting.size() > waiting.count(visit.group);
    if (!holds_up_others || visit.stop.stop_requested()) continue;
    visit.is_recalled = !visit.is_pinned && &visit != &replica.in_flight.front();
    visit.is_cut_off = !visit.is_recalled && is_overdue;
    if (visit.is_recalled || visit.is_cut_off) visit.stop.request_stop();
  }
}

// After a crash, or under load. It never takes another model's room.
void Mesh::start_spare(Pool& pool) {
  if (!pool.wants_spare || !pool.restarts.admits(now()) || pool.count(State::Leaving) > 0) return;
  pool.wants_spare = false;
  if (now() < pool.no_spare_before) return;
  if (pool.count(State::Starting) > 0 || pool.count(State::Ready) >= options_.max_replicas) return;
  if (!claims_.empty()) return;
  if (const auto plan = plan_for(&pool); plan && plan->evictions.empty()) start(pool, *plan, {});
}

// On a thread of its own, so that the load goes on if the request that began it hangs up.
void Mesh::start(Pool& pool, const Plan& plan, Replicas evicted) {
  Replica& replica = *pool.replicas.emplace_back(std::make_unique<Replica>());
  replica.id = ++last_replica_id_;
  replica.bytes = plan.bytes;
  replica.gpu_bytes = plan.gpu_bytes;
  replica.limits = plan.limits;
  replica.last_used = now();
  evicted.append_range(std::exchange(stopped_, {}) | std::views::as_rvalue);
  replica.starter = std::jthread(
      [this, &pool, &replica, evicted = std::move(evicted)](const std::stop_token& stop) mutable {
        evicted.clear();  // their memory is free before more is taken
        run_start(pool, replica, stop);
      });
}

std::unique_ptr<deploy::Service> Mesh::start_worker(const Pool& pool, const Replica& replica,
                                                    const std::stop_token& stop) {
  const Stopwatch watch;
  auto service = deployer_.start(
      {.name = pool.name, .spec = pool.needs.service, .limits = replica.limits, .is_shared = true},
      stop);
  metrics_.observe_seconds(kStarts, watch.elapsed().count());
  const std::vector<std::string>& devices = replica.limits.devices;
  log::info("{}: worker started in {:.2f} s{}{}", pool.name, watch.elapsed().count(),
            devices.empty() ? "" : " on ", fmt::join(devices, ","));
  return service;
}

void Mesh::run_start(Pool& pool, Replica& replica, const std::stop_token& stop) {
  std::unique_ptr<deploy::Service> service;
  std::optional<Error> failure;
  const Stopwatch loading;
  try {
    service = pool.needs.is_reservation() ? make_stand_in() : start_worker(pool, replica, stop);
  } catch (const std::exception& error) {
    failure.emplace(kind_of(error), fmt::format("its worker did not start: {}", error.what()));
  }

  const Lock lock(mutex_);
  if (!service && (stop.stop_requested() || clear_gpus_for(pool, replica, *failure))) {
    replica.state = State::Leaving;
  } else if (service) {
    pool.clearing = Clearing::Nobody;
    if (!pool.needs.is_reservation()) pool.reweigh(replica, service->info());
    replica.service = std::move(service);
    replica.state = State::Ready;
    replica.started = system_clock().now();
    replica.ready_since = replica.last_used = now();
    replica.load_time = loading.elapsed();
  } else {
    if (pool.clearing != Clearing::Nobody) pool.no_clearing_before = now() + kClearingPause;
    pool.clearing = Clearing::Nobody;
    ++pool.failed_starts;
    pool.start_failure = failure;
    pool.no_spare_before = now() + std::chrono::seconds(30);
    pool.mark_dead(replica, *failure, now());
  }
  changed_.notify_all();
}

void Mesh::keep_up(const std::stop_token& stop) {
  const Seconds interval = std::clamp(options_.idle_timeout / 4, Seconds(0.01), Seconds(0.5));
  Lock lock(mutex_);
  while (!stop.stop_requested()) {
    for (Pool& pool : pools_) pool.notice_deaths(now());
    advance();
    double workers = 0;
    double bytes = 0;
    for (const Pool& pool : pools_) {
      workers += static_cast<double>(pool.replicas.size());
      for (const auto& replica : pool.replicas) bytes += static_cast<double>(replica->bytes);
    }
    publish_gpus();
    Replicas stopped = std::exchange(stopped_, {});

    lock.unlock();
    stopped.clear();
    metrics_.set(kWorkers, workers);
    metrics_.set(kMemory, bytes);
    lock.lock();
    changed_.wait_for(lock, stop, interval, [this] { return !stopped_.empty(); });
  }
}

}  // namespace paddock::gateway
