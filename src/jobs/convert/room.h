#pragma once

#include <cstdint>
#include <string_view>

#include "base/os/files.h"
#include "jobs/quantize/profile.h"
#include "model/weights/config/architecture.h"
#include "storage/artifacts/manifest.h"

// Whether a model fits this machine, asked before its weights are downloaded.
namespace paddock::convert {

// In bytes. The estimates err on the low side, so that nothing that would fit is refused.
struct Needs {
  uint64_t download = 0;
  uint64_t artifact = 0;
  uint64_t scratch = 0;  // beside the artifact, while it is written
  uint64_t memory = 0;   // of the job itself
};

Needs estimate_needs(const weights::Architecture& architecture, quantize::Profile profile,
                     uint64_t source_bytes, uint64_t download_bytes,
                     artifacts::Container container = artifacts::Container::Gguf);

struct Room {
  Path cache;
  uint64_t free_in_cache = 0;
  Path output;
  uint64_t free_in_output = 0;
  bool is_one_disk = false;
  uint64_t memory = 0;
  uint64_t serving_memory = 0;  // that the artifact must fit in; 0 is no limit
};

Room measure_room(const Path& cache, const Path& output, uint64_t serving_memory);

// Throws, with the figures and the way out: Unavailable for a disk, Invalid for memory.
void require_room(std::string_view model, const Needs& needs, const Room& room);

}  // namespace paddock::convert
