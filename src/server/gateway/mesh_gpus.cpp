#include <fmt/ranges.h>

#include <algorithm>

#include "base/log.h"
#include "base/strings.h"
#include "domain/protocol/failure_words.h"
#include "server/gateway/mesh.h"

namespace paddock::gateway {
namespace {

constexpr Metrics::Name kGpuMemory{"paddock_gpu_memory_bytes", "What workers take of a GPU"};
constexpr Metrics::Name kGpuBudget{"paddock_gpu_budget_bytes", "What they may take of it"};

// None if the setting names anything else, such as "cpu" or a device that only llama.cpp knows.
std::vector<GpuInfo> chosen_by(std::string_view setting, std::vector<GpuInfo> all) {
  std::set<std::string> names;
  for (const std::string_view name : split(setting, ',')) {
    if (!trim(name).empty()) names.insert(to_lower(trim(name)));
  }
  if (names.empty()) return all;
  std::erase_if(all, [&](const GpuInfo& gpu) { return !names.contains(to_lower(gpu.id)); });
  return all.size() == names.size() ? all : std::vector<GpuInfo>();
}

std::string describe_needs(const GpuNeeds& needs) {
  return fmt::format("its worker needs {} of GPU memory, and {} more on each GPU",
                     format_bytes(needs.weights + needs.min_cache), format_bytes(needs.overhead));
}

}  // namespace

// Not in the constructor, as every command without a running server has a mesh of its own. It
// looks again while it has found none, since a driver may come up later than the server.
bool Mesh::has_gpus() {
  if (!options_.gpus.find || deployer_.is_remote()) return false;
  Lock lock(mutex_);
  if (!gpus_.empty()) return true;
  lock.unlock();
  const std::vector<GpuInfo> found = chosen_by(options_.gpus.device, options_.gpus.find());
  lock.lock();
  if (!gpus_.empty()) return true;
  for (const GpuInfo& info : found) {
    gpus_.push_back({info, info.memory_bytes - info.free_bytes});
    log::info("{} ({}): workers may take {}", info.id, info.name,
              format_bytes(gpu_rooms(true).back().budget));
  }
  return !gpus_.empty();
}

uint64_t Mesh::largest_budget() {
  if (!has_gpus()) return budget_;
  const Lock lock(mutex_);
  return std::max(budget_, gpu_budget());
}

// A twentieth is left for the driver, and for what the estimates miss.
std::vector<GpuRoom> Mesh::gpu_rooms(bool minds_others) const {
  std::vector<GpuRoom> rooms;
  for (const auto& [info, held_by_others] : gpus_) {
    uint64_t budget = info.memory_bytes / 20 * 19;
    if (minds_others) budget -= std::min(budget, held_by_others);
    const uint64_t limit = options_.gpus.memory_budget;
    rooms.push_back({info.name, limit != 0 ? std::min(limit, budget) : budget});
  }
  return rooms;
}

uint64_t Mesh::gpu_budget() const {
  uint64_t bytes = 0;
  for (const GpuRoom& room : gpu_rooms(false)) bytes += room.budget;
  return bytes;
}

uint64_t Mesh::taken_of(size_t gpu) const {
  uint64_t bytes = 0;
  for (const Pool& pool : pools_) {
    for (const auto& replica : pool.replicas) {
      if (!replica->gpu_bytes.empty()) bytes += replica->gpu_bytes[gpu];
    }
  }
  return bytes;
}

// What the workers take that no other group is using.
uint64_t Mesh::reclaimable_of(size_t gpu, const std::string& group) const {
  const auto is_others = [&](const auto& use) {
    return use.first != group && now() - use.second <= kTenure;
  };
  uint64_t bytes = 0;
  for (const Pool& pool : pools_) {
    if (std::ranges::any_of(pool.last_used_by, is_others)) continue;
    for (const auto& replica : pool.replicas) {
      if (!replica->gpu_bytes.empty()) bytes += replica->gpu_bytes[gpu];
    }
  }
  return bytes;
}

void Mesh::require_gpu_room(const GpuNeeds& needs, const std::string& group) {
  if (place_on_gpus(needs, gpu_rooms(true))) return;
  // What seems to be other programs' may be our own workers', beyond their estimates.
  const std::vector<Gpu> surveyed = gpus_;
  for (size_t i = 0; i < gpus_.size(); ++i) {
    gpus_[i].held_by_others -= std::min(gpus_[i].held_by_others, reclaimable_of(i, group) / 4);
  }
  if (place_on_gpus(needs, gpu_rooms(true))) return;
  gpus_ = surveyed;

  const std::vector<GpuRoom> whole = gpu_rooms(false);
  const bool would_fit = place_on_gpus(needs, whole).has_value();
  std::vector<std::string> sizes;
  for (size_t i = 0; i < gpus_.size(); ++i) {
    const uint64_t bytes = would_fit ? gpus_[i].held_by_others : whole[i].budget;
    sizes.push_back(fmt::format("{} of {}", format_bytes(bytes), gpus_[i].info.id));
  }
  if (would_fit) {
    fail(ErrorKind::Unavailable, "{}, but other programs hold {}; stop them, or try again",
         describe_needs(needs), fmt::join(sizes, ", "));
  }
  if (std::cmp_greater(needs.gpus, gpus_.size())) {
    fail(ErrorKind::Invalid, "tensor_parallel is {}, and this server has only {} to use; lower it",
         needs.gpus, gpus_.size() == 1 ? "one GPU" : fmt::format("{} GPUs", gpus_.size()));
  }
  fail(ErrorKind::Invalid,
       "{}, but workers may take {}; use a smaller profile, or see the server's gpu_memory_budget, "
       "device, tensor_parallel and worker_kv_memory",
       describe_needs(needs), fmt::join(sizes, ", "));
}

// What is in use beyond our workers' share is other programs', unless a worker has just been
// stopped and still holds it. Nothing can be told while a share is not yet taken up.
void Mesh::survey_gpus(Lock& lock) {
  if (std::exchange(is_surveying_, true)) return;
  const Seconds began = now();
  lock.unlock();
  const std::vector<GpuInfo> found = options_.gpus.find();
  lock.lock();
  is_surveying_ = false;
  const bool is_settled = !last_gpu_stop_ || began - *last_gpu_stop_ > options_.gpus.release_time;
  for (size_t i = 0; i < gpus_.size(); ++i) {
    const auto seen = std::ranges::find(found, gpus_[i].info.selector, &GpuInfo::selector);
    const auto is_filling = [&](const Pool& pool) { return pool.has_untaken_room_on(i); };
    if (seen == found.end() || std::ranges::any_of(pools_, is_filling)) continue;
    const uint64_t used = seen->memory_bytes - seen->free_bytes;
    const uint64_t held = used - std::min(used, taken_of(i));
    gpus_[i].held_by_others = is_settled ? held : std::min(held, gpus_[i].held_by_others);
  }
}

void Mesh::assign_gpus(const Footprint& footprint, const Placement& placement, Plan& plan) const {
  constexpr uint64_t kMegabyte = 1'000'000;
  plan.gpu_bytes = placement.gpu_bytes;
  if (placement.cache != 0) {
    plan.limits.kv_memory_mb = static_cast<int>(std::max<uint64_t>(placement.cache / kMegabyte, 1));
  }
  for (size_t i = 0; i < gpus_.size(); ++i) {
    const uint64_t bytes = placement.gpu_bytes[i];
    if (bytes == 0) continue;
    plan.limits.devices.push_back(gpus_[i].info.id);
    plan.bytes += footprint.per_gpu + (gpus_[i].info.shares_host_memory ? bytes : 0);
    if (footprint.gpu->split == GpuNeeds::Split::Tensors) {
      plan.limits.gpu_memory_mb = static_cast<int>(bytes / kMegabyte);
    }
  }
}

// The estimates may be too low, and another program may have come. So idle workers make way, and
// if that is not enough, all but those that are spared. A model that fails even then gets no second
// round, or each of its attempts would cost others a load.
bool Mesh::clear_gpus_for(Pool& pool, const Replica& failed, const Error& cause) {
  const bool may_help = !failed.gpu_bytes.empty() && protocol::is_out_of_gpu_memory(cause.what()) &&
                        !pool.waiting.empty() && pool.clearing != Clearing::Everyone &&
                        now() >= pool.no_clearing_before;
  if (!may_help) return false;
  bool any_idle = false;
  // One that was stopped for this start may not have been gone yet.
  bool any = last_gpu_stop_ && failed.last_used - *last_gpu_stop_ < options_.gpus.release_time;
  for (const Pool& other : pools_) {
    for (const auto& replica : other.replicas) {
      if (replica.get() == &failed || !have_gpu_in_common(replica->gpu_bytes, failed.gpu_bytes))
        continue;
      any = true;
      any_idle = any_idle || other.use_of(*replica) == Resident::Use::Idle;
    }
  }
  if (!any) return false;
  const bool tries_idle = any_idle && pool.clearing == Clearing::Nobody;
  pool.clearing = tries_idle ? Clearing::Idle : Clearing::Everyone;
  log::warning("{}: making more room on its GPUs, since {}", pool.name, cause.what());
  return true;
}

void Mesh::publish_gpus() {
  const std::vector<GpuRoom> rooms = gpu_rooms(true);
  for (size_t i = 0; i < gpus_.size(); ++i) {
    const Metrics::Labels labels{{"device", gpus_[i].info.id}};
    metrics_.set(kGpuMemory, static_cast<double>(taken_of(i)), labels);
    metrics_.set(kGpuBudget, static_cast<double>(rooms[i].budget), labels);
  }
}

}  // namespace paddock::gateway
