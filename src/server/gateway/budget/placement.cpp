#include "server/gateway/budget/placement.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <tuple>

#include "base/rounding.h"

namespace paddock::gateway {
namespace {

using Indices = std::vector<size_t>;

constexpr size_t kMaxTensorParallel = 8;

class Placer {
 public:
  Placer(const GpuNeeds& needs, std::span<const GpuRoom> gpus, std::span<const Resident> residents,
         Clearing clearing)
      : needs_(needs), gpus_(gpus), residents_(residents), clearing_(clearing) {}

  // On the fewest GPUs that leave room for a cache of `min_cache`.
  std::optional<Placement> split_evenly(uint64_t min_cache) const {
    for (size_t count = 1; count <= gpus_.size(); ++count) {
      if (!allows(count)) continue;
      const Indices chosen = choose(count, min_cache);
      if (chosen.empty()) continue;
      const size_t smallest =
          std::ranges::min(chosen, {}, [&](size_t i) { return gpus_[i].budget; });
      Placement placement{.gpu_bytes = std::vector<uint64_t>(gpus_.size()),
                          .cache = cache_on(smallest, count, min_cache)};
      for (const size_t gpu : chosen) take(gpu, bytes_on_each(count, placement.cache), placement);
      return placement;
    }
    return std::nullopt;
  }

  // llama.cpp gives each GPU layers in proportion to its memory.
  std::optional<Placement> take_all() const {
    uint64_t room = 0;
    for (const GpuRoom& gpu : gpus_) room += gpu.budget - std::min(gpu.budget, needs_.overhead);
    const bool fits = needs_.is_partial || needs_.weights + needs_.usual_cache <= room;
    if (needs_.split != GpuNeeds::Split::Layers || room == 0 || !fits) return std::nullopt;
    Placement placement{.gpu_bytes = std::vector<uint64_t>(gpus_.size()),
                        .cache = needs_.usual_cache};
    for (size_t gpu = 0; gpu < gpus_.size(); ++gpu) take(gpu, gpus_[gpu].budget, placement);
    return placement;
  }

 private:
  bool allows(size_t count) const {
    if (needs_.gpus != 0) return std::cmp_equal(count, needs_.gpus);
    return needs_.split == GpuNeeds::Split::Layers ||
           (std::has_single_bit(count) && count <= kMaxTensorParallel);
  }

  uint64_t bytes_on_each(size_t count, uint64_t cache) const {
    return divide_up(needs_.weights + cache, count) + needs_.overhead;
  }

  // A model that has a good cache within half a GPU takes no more, so that two can share one.
  uint64_t cache_on(size_t gpu, size_t count, uint64_t min_cache) const {
    const auto cache_within = [&](uint64_t budget) {
      const uint64_t room = count * (budget - std::min(budget, needs_.overhead));
      return std::clamp(room - std::min(room, needs_.weights), min_cache, needs_.max_cache);
    };
    const uint64_t in_half = cache_within(gpus_[gpu].budget / 2);
    const bool is_good = 2 * in_half >= 3 * needs_.usual_cache;
    return count == 1 && is_good ? in_half : cache_within(gpus_[gpu].budget);
  }

  // Empty if there are not that many that are large enough.
  Indices choose(size_t count, uint64_t min_cache) const {
    Indices ranked;
    for (size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
      if (bytes_on_each(count, min_cache) <= gpus_[gpu].budget) ranked.push_back(gpu);
    }
    std::ranges::stable_sort(ranked, {}, [&](size_t gpu) {
      return cost_of(gpu, bytes_on_each(count, cache_on(gpu, count, min_cache)));
    });
    // The first set to be complete has the cheapest worst member.
    for (size_t last = 0; last < ranked.size(); ++last) {
      Indices alike;
      for (const size_t gpu : std::span(ranked).first(last + 1)) {
        const bool is_alike = gpus_[gpu].kind == gpus_[ranked[last]].kind;
        if (is_alike || needs_.split == GpuNeeds::Split::Layers) alike.push_back(gpu);
      }
      if (alike.size() == count) return alike;
    }
    return {};
  }

  // The dearest of those who must go, if any must, and then the less memory is free.
  using Cost = std::tuple<std::optional<std::pair<Resident::Use, Seconds>>, int64_t>;
  Cost cost_of(size_t gpu, uint64_t wanted) const {
    Cost cost{std::nullopt, -static_cast<int64_t>(gpus_[gpu].budget)};
    auto& [dearest, shortage] = cost;
    for (const size_t i : evictions_from(gpu, wanted, {})) {
      dearest = std::max(dearest, {std::pair(residents_[i].use, residents_[i].last_used)});
    }
    for (const Resident& resident : residents_) shortage += static_cast<int64_t>(resident.on(gpu));
    return cost;
  }

  Indices evictions_from(size_t gpu, uint64_t wanted, const Indices& gone) const {
    Indices evictions;
    Indices indices;
    std::vector<Resident> staying;
    for (size_t i = 0; i < residents_.size(); ++i) {
      const Resident& resident = residents_[i];
      if (resident.on(gpu) == 0 || std::ranges::contains(gone, i)) continue;
      const bool is_cleared =
          clearing_ == Clearing::Everyone
              ? resident.use != Resident::Use::Spared
              : clearing_ == Clearing::Idle && resident.use == Resident::Use::Idle;
      if (is_cleared) {
        evictions.push_back(i);
      } else {
        indices.push_back(i);
        staying.push_back({resident.on(gpu), resident.use, resident.last_used});
      }
    }
    for (const size_t i : choose_evictions(staying, wanted, gpus_[gpu].budget)) {
      evictions.push_back(indices[i]);
    }
    return evictions;
  }

  void take(size_t gpu, uint64_t bytes, Placement& placement) const {
    if (bytes == 0) return;
    placement.gpu_bytes[gpu] = bytes;
    placement.evictions.append_range(evictions_from(gpu, bytes, placement.evictions));
  }

  const GpuNeeds& needs_;
  std::span<const GpuRoom> gpus_;
  std::span<const Resident> residents_;
  Clearing clearing_;
};

}  // namespace

std::optional<Placement> place_on_gpus(const GpuNeeds& needs, std::span<const GpuRoom> gpus,
                                       std::span<const Resident> residents, Clearing clearing) {
  const Placer placer(needs, gpus, residents, clearing);
  return placer.split_evenly(needs.usual_cache)
      .or_else([&] { return placer.take_all(); })
      .or_else([&] { return placer.split_evenly(needs.min_cache); });
}

}  // namespace paddock::gateway
