#include "server/gateway/pool.h"

#include <algorithm>

#include "base/log.h"
#include "base/rounding.h"
#include "server/gateway/routing.h"

namespace paddock::gateway {

deploy::ServiceLimits limits_for(const Needs& needs, uint64_t cache_bytes,
                                 deploy::ServiceLimits usual) {
  if (needs.kv_tokens != 0)
    usual.kv_memory_mb = static_cast<int>(divide_up(cache_bytes, 1'000'000));
  return usual;
}

Error death_of_worker(std::string_view ending) {
  return {ErrorKind::Unavailable, fmt::format("its worker {}", ending)};
}

bool have_gpu_in_common(std::span<const uint64_t> one, std::span<const uint64_t> other) {
  for (size_t i = 0; i < std::min(one.size(), other.size()); ++i) {
    if (one[i] != 0 && other[i] != 0) return true;
  }
  return false;
}

bool Replica::has_its_turn(Seconds now, Seconds max_turn) const {
  const Seconds turn = std::min(load_time, max_turn);
  const bool is_in_use = !in_flight.empty() || now - last_used < turn / 4;
  return state == State::Ready && is_in_use && now - ready_since < turn;
}

Resident::Use Pool::use_of(const Replica& replica) const {
  if (replica.state == Replica::State::Leaving) return Resident::Use::Ending;
  const bool idle =
      replica.state == Replica::State::Ready && replica.in_flight.empty() && waiting.empty();
  return idle ? Resident::Use::Idle : Resident::Use::Busy;
}

bool Pool::has_untaken_room_on(size_t gpu) const {
  return std::ranges::any_of(replicas, [&](const auto& replica) {
    const bool is_there = !replica->gpu_bytes.empty() && replica->gpu_bytes[gpu] != 0;
    return is_there && (replica->state == Replica::State::Starting || needs.is_reservation());
  });
}

int Pool::count(Replica::State state) const {
  return static_cast<int>(std::ranges::count(replicas, state, &Replica::state));
}

Breaker& Pool::breaker_of(Replica& replica, const std::string& group) const {
  constexpr int kTolerance = 2;
  return replica.breakers.try_emplace(needs.service.endpoint ? group : "", kTolerance)
      .first->second;
}

Replica* Pool::choose(uint64_t conversation, const std::string& group, std::span<const int> avoid,
                      Seconds now) {
  constexpr size_t kMaxHomes = 100'000;  // far more than any cache holds
  const auto known = homes.find(conversation);
  std::vector<Replica*> usable;
  std::vector<int> loads;
  std::optional<size_t> home;
  for (const auto& replica : replicas) {
    if (replica->state != Replica::State::Ready || !breaker_of(*replica, group).admits(now))
      continue;
    if (std::ranges::contains(avoid, replica->id)) continue;
    if (known != homes.end() && known->second == replica->id) home = usable.size();
    usable.push_back(replica.get());
    loads.push_back(static_cast<int>(replica->in_flight.size()));
  }
  if (usable.empty()) return nullptr;
  Replica* chosen = usable[choose_replica(loads, home)];
  if (homes.size() >= kMaxHomes) homes.clear();
  if (replicas.size() > 1) homes[conversation] = chosen->id;
  return chosen;
}

void Pool::reweigh(Replica& replica, const deploy::ServiceInfo& worker) {
  // A model that llama.cpp would get wrong runs natively. Its reward model may still have the GPU.
  const bool is_native = worker.engine == to_string(protocol::Engine::Native);
  if (footprint.gpu && is_native) {
    replica.bytes += footprint.gpu->weights + worker.kv_memory_bytes;
    if (needs.service.reward_artifact.empty()) replica.gpu_bytes.clear();
  } else if (!footprint.gpu) {
    footprint.cache = worker.kv_memory_bytes;
    replica.bytes = footprint.total();
  }
}

void Pool::mark_dead(Replica& replica, const Error& cause, Seconds now) {
  if (replica.death) return;
  log::warning("{}: {}", name, cause.what());
  replica.death = cause;
  wants_spare = replica.state == Replica::State::Ready;
  replica.state = Replica::State::Leaving;
  // Replicas that go down together, as when the machine runs out of memory, are one failure.
  if (count(Replica::State::Ready) == 0) restarts.fail(now, cause);
}

void Pool::notice_deaths(Seconds now) {
  for (const auto& replica : replicas) {
    if (replica->state != Replica::State::Ready) continue;
    if (const auto ending = replica->service->ending()) {
      mark_dead(*replica, death_of_worker(*ending), now);
    }
  }
}

std::unique_ptr<Replica> Pool::remove(const Replica& replica) {
  const auto place = std::ranges::find(replicas, &replica, &std::unique_ptr<Replica>::get);
  std::unique_ptr<Replica> removed = std::move(*place);
  replicas.erase(place);
  return removed;
}

}  // namespace paddock::gateway
