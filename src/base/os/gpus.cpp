#include "base/os/gpus.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>

#include "base/error.h"
#include "base/log.h"
#include "base/os/machine.h"
#include "base/os/process.h"
#include "base/strings.h"

namespace paddock {
namespace {

using Gpus = std::vector<GpuInfo>;

// Unlike `environment_variable`, it tells an empty one from none.
std::optional<std::string> device_list(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

// An entry is an index or the start of a selector. As in CUDA, the list ends at the first that
// names no further GPU.
Gpus only_listed(const Gpus& all, const std::optional<std::string>& list) {
  if (!list) return all;
  Gpus listed;
  for (const std::string_view piece : split(*list, ',')) {
    const std::string_view entry = trim(piece);
    const std::optional<int64_t> index = parse_integer(entry);
    Gpus matches;
    for (int64_t i = 0; i < std::ssize(all); ++i) {
      if (index ? *index == i : all[i].selector.starts_with(entry)) matches.push_back(all[i]);
    }
    if (entry.empty() || matches.size() != 1 || std::ranges::contains(listed, matches[0])) break;
    listed.push_back(matches[0]);
  }
  return listed;
}

// What it printed, even if it failed: with one GPU lost, it still lists the others.
std::vector<std::string> ask_nvidia_smi(const Path& program, std::vector<std::string> arguments) {
  constexpr Seconds kTimeout{20};
  std::vector<std::string> lines;
  try {
    const Stopwatch watch;
    Process query({program, std::move(arguments)});
    std::string first_words;
    while (watch.elapsed() < kTimeout) {
      const std::optional<Process::Line> line = query.read_line(kTimeout - watch.elapsed());
      if (!line) break;
      if (first_words.empty()) first_words = excerpt(trim(line->text), 200);
      if (line->stream == Process::Stream::Output) lines.push_back(line->text);
    }
    const std::optional<ExitStatus> status = query.wait_for(Seconds(1));
    if (!status || !status->succeeded()) {
      log::warning("nvidia-smi {}, so GPUs may be missed: {}",
                   status ? status->describe() : "did not end", first_words);
    }
  } catch (const Error& error) {
    log::warning("nvidia-smi did not run, so GPUs may be missed: {}", error.what());
  }
  return lines;
}

// Any cell but the first may be "[N/A]" or the like.
std::optional<GpuInfo> parse_nvidia_gpu(std::string_view line) {
  const auto cells = split(line, ',');
  if (cells.size() < 5 || !line.starts_with("GPU-")) return std::nullopt;
  const auto number = [&](size_t i) { return parse_real(trim(cells[i])); };
  const auto bytes = [&](size_t i, uint64_t otherwise) {
    return number(i) ? static_cast<uint64_t>(*number(i)) << 20U : otherwise;
  };
  GpuInfo gpu{.selector = std::string(trim(cells[0])),
              .name = std::string(trim(cells[1])),
              .memory_bytes = bytes(2, usable_memory()),
              .compute_capability = static_cast<int>(std::lround(number(4).value_or(0) * 10)),
              .shares_host_memory = !number(2)};
  gpu.free_bytes = std::min(bytes(3, gpu.memory_bytes), gpu.memory_bytes);
  // It writes the domain with eight digits, and everything else with four.
  constexpr size_t kAddressSize = std::string_view("0000:3b:00.0").size();
  if (const auto bus = cells.size() > 5 ? trim(cells[5]) : ""; bus.size() >= kAddressSize) {
    if (bus.contains(':')) gpu.pci_address = to_lower(bus.substr(bus.size() - kAddressSize));
  }
  return gpu;
}

// Only `nvidia-smi -L` lists them, each below its GPU, with its size in its name:
//     MIG 1g.10gb     Device  0: (UUID: MIG-c6d4f1ef-...)
Gpus find_mig_slices(const Path& program, const Gpus& whole) {
  constexpr std::string_view kLabel = "(UUID: ";
  Gpus slices;
  auto parent = whole.end();
  for (const std::string& text : ask_nvidia_smi(program, {"-L"})) {
    const std::string_view line = trim(text);
    const size_t label = line.find(kLabel);
    if (label == std::string_view::npos) continue;
    const std::string_view uuid = split(line.substr(label + kLabel.size()), ')')[0];
    if (!line.starts_with("MIG ")) {
      parent = std::ranges::find(whole, uuid, &GpuInfo::selector);
      continue;
    }
    const std::string_view profile = split(line, ' ')[1];
    const auto gigabytes = parse_integer(split(split(profile, '.').back(), 'g')[0]);
    if (parent == whole.end() || !gigabytes) continue;
    const uint64_t bytes = static_cast<uint64_t>(*gigabytes) * 1'000'000'000;
    slices.push_back({.selector = std::string(uuid),
                      .name = fmt::format("{} MIG {}", parent->name, profile),
                      .memory_bytes = bytes,
                      .free_bytes = bytes,
                      .compute_capability = parent->compute_capability});
  }
  return slices;
}

Gpus find_nvidia_gpus(const GpuSources& sources) {
  if (!sources.nvidia_smi) return {};
  Gpus all;
  for (const std::string& line :
       ask_nvidia_smi(*sources.nvidia_smi,
                      {"--query-gpu=uuid,name,memory.total,memory.free,compute_cap,pci.bus_id",
                       "--format=csv,noheader,nounits"})) {
    if (auto gpu = parse_nvidia_gpu(line)) all.push_back(std::move(*gpu));
  }
  if (sources.cuda_visible_devices.value_or("").contains("MIG-")) {
    all.append_range(find_mig_slices(*sources.nvidia_smi, all));
  }
  Gpus gpus = only_listed(all, sources.cuda_visible_devices);
  for (size_t i = 0; i < gpus.size(); ++i) gpus[i].id = fmt::format("CUDA{}", i);
  return gpus;
}

template <typename Value>
Value read_sysfs_value(const Path& file) {
  Value value{};
  std::ifstream stream(file);
  if constexpr (std::is_same_v<Value, std::string>) {
    std::getline(stream, value);
  } else {
    stream >> value;
  }
  return value;
}

// Nothing for a CPU's node, or for a GPU that a container was not given.
std::optional<GpuInfo> read_amd_gpu(const Path& root, const Path& node) {
  std::map<std::string, uint64_t> properties;
  std::ifstream stream(node / "properties");
  for (std::string name; stream >> name;) stream >> properties[name];
  const std::string render_node = fmt::format("renderD{}", properties["drm_render_minor"]);
  const bool is_ours = access((root / "dev/dri" / render_node).c_str(), R_OK | W_OK) == 0;
  if (properties["simd_count"] == 0 || !is_ours) return std::nullopt;

  const Path device = root / "sys/class/drm" / render_node / "device";
  const auto total = read_sysfs_value<uint64_t>(device / "mem_info_vram_total");
  const auto used = read_sysfs_value<uint64_t>(device / "mem_info_vram_used");
  const std::string name(trim(read_sysfs_value<std::string>(device / "product_name")));
  const uint64_t place = properties["location_id"];
  return GpuInfo{.selector = fmt::format("GPU-{:016x}", properties["unique_id"]),
                 .name = name.empty() ? fmt::format("AMD {:04x}", properties["device_id"]) : name,
                 .memory_bytes = total,
                 .free_bytes = total - std::min(used, total),
                 .pci_address = fmt::format("{:04x}:{:02x}:{:02x}.{}", properties["domain"],
                                            place >> 8U, (place >> 3U) & 31U, place & 7U)};
}

// The kernel lists them in ROCm's order. HIP's list chooses among those that ROCr's has left.
Gpus find_amd_gpus(const GpuSources& sources) {
  const Path nodes = sources.root / "sys/class/kfd/kfd/topology/nodes";
  if (access((sources.root / "dev/kfd").c_str(), R_OK | W_OK) != 0) return {};
  Gpus all;
  std::error_code unreadable;
  for (int node = 0; exists(nodes / std::to_string(node), unreadable); ++node) {
    if (auto gpu = read_amd_gpu(sources.root, nodes / std::to_string(node))) all.push_back(*gpu);
  }
  all = only_listed(all, sources.rocr_visible_devices);
  for (size_t i = 0; i < all.size(); ++i) all[i].selector = std::to_string(i);
  Gpus gpus = only_listed(all, sources.hip_visible_devices ? sources.hip_visible_devices
                                                           : sources.cuda_visible_devices);
  for (size_t i = 0; i < gpus.size(); ++i) gpus[i].id = fmt::format("ROCm{}", i);
  // The graphics of a desktop's processor are listed too, and are no place for a model.
  constexpr uint64_t kMaxIntegrated = uint64_t{4} << 30U;
  std::erase_if(gpus, [](const GpuInfo& gpu) { return gpu.memory_bytes <= kMaxIntegrated; });
  return gpus;
}

}  // namespace

std::vector<GpuInfo> find_gpus(const GpuSources& sources) {
  const Gpus nvidia = find_nvidia_gpus(sources);
  return nvidia.empty() ? find_amd_gpus(sources) : nvidia;
}

std::vector<GpuInfo> find_gpus() {
  // GKE mounts it there, which not every image has in its PATH.
  const auto mounted = [] { return find_program("/usr/local/nvidia/bin/nvidia-smi"); };
  return find_gpus({.nvidia_smi = find_program("nvidia-smi").or_else(mounted),
                    .cuda_visible_devices = device_list("CUDA_VISIBLE_DEVICES"),
                    .hip_visible_devices = device_list("HIP_VISIBLE_DEVICES"),
                    .rocr_visible_devices = device_list("ROCR_VISIBLE_DEVICES")});
}

}  // namespace paddock
