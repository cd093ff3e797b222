#include "base/os/gpus.h"

#include <fmt/format.h>

#include <cmath>

#include "base/os/process.h"
#include "base/strings.h"

namespace paddock {

std::vector<GpuInfo> find_gpus() {
  const std::optional<Path> program = find_program("nvidia-smi");
  if (!program) return {};
  Process query({*program,
                 {"--query-gpu=uuid,name,memory.total,memory.free,compute_cap",
                  "--format=csv,noheader,nounits"}});
  std::vector<GpuInfo> gpus;
  while (const auto line = query.read_line(std::chrono::seconds(30))) {
    const auto cells = split(line->text, ',');
    if (line->stream != Process::Stream::Output || cells.size() != 5) continue;
    const auto number = [&](size_t i) { return parse_real(trim(cells[i])).value_or(0); };
    gpus.push_back({.id = fmt::format("CUDA{}", gpus.size()),
                    .selector = std::string(trim(cells[0])),
                    .name = std::string(trim(cells[1])),
                    .memory_bytes = static_cast<uint64_t>(number(2)) << 20U,
                    .free_bytes = static_cast<uint64_t>(number(3)) << 20U,
                    .compute_capability = static_cast<int>(std::lround(number(4) * 10))});
  }
  return gpus;
}

}  // namespace paddock
