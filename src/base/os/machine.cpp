#include "base/os/machine.h"

#include <unistd.h>
#ifdef __linux__
#include <sched.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "base/strings.h"

namespace paddock {
namespace {

std::string read_if_present(const Path& path) {
  try {
    return std::string(trim(read_file(path)));
  } catch (const Error&) {
    return "";
  }
}

// What follows `prefix` on the first line that starts with it.
std::string line_after(const Path& path, std::string_view prefix) {
  const std::string content = read_if_present(path);
  for (const std::string_view line : split(content, '\n')) {
    if (line.starts_with(prefix)) return std::string(line.substr(prefix.size()));
  }
  return "";
}

template <typename Number>
void tighten(std::optional<Number>& limit, Number value) {
  limit = std::min(limit.value_or(value), value);
}

// "max", -1 and a missing file all mean that there is no limit.
void apply_quota(ControlGroupLimits& limits, std::string_view quota, std::string_view period) {
  const double allowed = parse_real(quota).value_or(0);
  const double out_of = parse_real(period).value_or(0);
  if (allowed > 0 && out_of > 0) tighten(limits.cpus, allowed / out_of);
}

void apply_memory_limit(ControlGroupLimits& limits, const Path& file) {
  const int64_t bytes = parse_integer(read_if_present(file)).value_or(0);
  if (bytes > 0) tighten(limits.memory, static_cast<uint64_t>(bytes));
}

ControlGroupLimits own_limits() {
  return control_group_limits("/sys/fs/cgroup", line_after("/proc/self/cgroup", "0::"));
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

ControlGroupLimits control_group_limits(const Path& mount, const Path& group) {
  ControlGroupLimits limits;
  for (Path below = group.relative_path();; below = below.parent_path()) {
    const std::string cpu = read_if_present(mount / below / "cpu.max");
    const auto words = split(cpu, ' ');
    apply_quota(limits, words.front(), words.back());
    apply_memory_limit(limits, mount / below / "memory.max");
    if (below.empty()) break;
  }
  // Version 1, as a container sees it.
  apply_quota(limits, read_if_present(mount / "cpu/cpu.cfs_quota_us"),
              read_if_present(mount / "cpu/cpu.cfs_period_us"));
  apply_memory_limit(limits, mount / "memory/memory.limit_in_bytes");
  return limits;
}

int usable_cpus() {
  auto cpus = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) cpus = CPU_COUNT(&allowed);
#endif
  // Rounded down: threads that wait for each other all stall when one is throttled.
  if (const auto quota = own_limits().cpus) cpus = std::min(cpus, static_cast<int>(*quota));
  return std::max(cpus, 1);
}

uint64_t usable_memory() {
  const auto physical = static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return std::min(physical, own_limits().memory.value_or(physical));
}

std::string cpu_name() {
#ifdef __APPLE__
  std::array<char, 128> brand{};
  size_t size = brand.size() - 1;
  if (::sysctlbyname("machdep.cpu.brand_string", brand.data(), &size, nullptr, 0) == 0) {
    return brand.data();
  }
#endif
  const std::string line = line_after("/proc/cpuinfo", "model name");
  return line.contains(':') ? std::string(trim(line.substr(line.find(':') + 1))) : "unknown CPU";
}

void release_free_memory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

void use_few_heaps() {
#ifdef __GLIBC__
  if (!environment_variable("MALLOC_ARENA_MAX")) ::mallopt(M_ARENA_MAX, 2);
#endif
}

}  // namespace paddock
