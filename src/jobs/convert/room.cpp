#include "jobs/convert/room.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/os/disk.h"
#include "base/os/machine.h"
#include "base/strings.h"

namespace paddock::convert {
namespace {

constexpr std::array kBitsPerWeight{4.5, 8.5, 16.0, 8.0};  // in the order of quantize::Profile
constexpr double kSourceBytesPerWeight = 2;

}  // namespace

Needs estimate_needs(const weights::Architecture& architecture, quantize::Profile profile,
                     uint64_t source_bytes, uint64_t download_bytes,
                     artifacts::Container container) {
  const double hidden = architecture.hidden_size;
  const double attention =
      2 * hidden * architecture.head_size * (architecture.heads + architecture.kv_heads);
  const int feed_forward_matrices = architecture.norm == weights::Norm::Rms ? 3 : 2;
  const weights::Experts& experts = architecture.experts;
  const double inner =
      experts.count > 0 ? experts.count * experts.size : architecture.feed_forward_size;
  const double layer = attention + hidden * inner * feed_forward_matrices;
  // The files bound what a faulty config.json can claim.
  const double weights =
      std::min(layer * architecture.layers + hidden * architecture.vocabulary_size,
               static_cast<double>(source_bytes) / kSourceBytesPerWeight);
  const double bytes_per_weight = kBitsPerWeight.at(std::to_underlying(profile)) / 8;
  Needs needs{.download = download_bytes,
              .artifact = static_cast<uint64_t>(weights * bytes_per_weight),
              .memory = static_cast<uint64_t>(std::min(layer, weights) * kSourceBytesPerWeight)};
  if (container == artifacts::Container::Gguf) return needs;

  // Blocks are repacked from a GGUF file, and the embedding stays at 16 bits.
  if (quantize::has_blocks(profile)) needs.scratch = needs.artifact;
  const double embedding = std::min(hidden * architecture.vocabulary_size, weights);
  needs.artifact += static_cast<uint64_t>(embedding * (kSourceBytesPerWeight - bytes_per_weight));
  return needs;
}

Room measure_room(const Path& cache, const Path& output, uint64_t serving_memory) {
  const Disk cache_disk = disk_of(cache);
  const Disk output_disk = disk_of(output);
  return {.cache = cache,
          .free_in_cache = cache_disk.free_bytes,
          .output = output,
          .free_in_output = output_disk.free_bytes,
          .is_one_disk = cache_disk.id == output_disk.id,
          .memory = usable_memory(),
          .serving_memory = serving_memory};
}

void require_room(std::string_view model, const Needs& needs, const Room& room) {
  if (room.serving_memory != 0 && needs.artifact > room.serving_memory) {
    fail(ErrorKind::Invalid,
         "{} would need at least {} to serve and the memory budget is {}; raise the server's "
         "memory_budget, use a smaller profile, or submit it as an endpoint",
         model, format_bytes(needs.artifact), format_bytes(room.serving_memory));
  }
  if (needs.memory > room.memory) {
    fail(ErrorKind::Invalid,
         "one layer of {} takes {} and this machine has {} of memory; use a larger machine", model,
         format_bytes(needs.memory), format_bytes(room.memory));
  }
  if (needs.download > room.free_in_cache) {
    fail(ErrorKind::Unavailable,
         "{} needs {} for its download and the disk of {} has {} free; make room (see `paddock "
         "gc`), or set HF_HUB_CACHE to another disk",
         model, format_bytes(needs.download), room.cache.string(),
         format_bytes(room.free_in_cache));
  }
  const uint64_t beside = room.is_one_disk ? needs.download : 0;
  const uint64_t written = needs.artifact + needs.scratch + beside;
  if (written > room.free_in_output) {
    fail(ErrorKind::Unavailable,
         "{} needs at least {} for its artifact{} and the disk of {} has {} free; make room (see "
         "`paddock gc`), or use another disk",
         model, format_bytes(written), beside > 0 ? " and its download," : "", room.output.string(),
         format_bytes(room.free_in_output));
  }
}

}  // namespace paddock::convert
