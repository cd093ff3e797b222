#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/os/files.h"

namespace paddock {

// An empty variable counts as unset.
std::optional<std::string> environment_variable(const char* name);

// The CPUs that this process can keep busy, given its affinity and its control group's quota.
int usable_cpus();

// The machine's memory, or the control group's limit where that is less.
uint64_t usable_memory();

std::string cpu_name();

// Hands freed heap pages back to the system.
void release_free_memory();

// For a process whose threads come and go; call it before they do. glibc would spread them over
// eight heaps for each core, and every heap would keep the most that it ever needed.
void use_few_heaps();

// The tightest limits on `group` ("/a/b") and its ancestors, in the hierarchy mounted at `mount`.
struct ControlGroupLimits {
  std::optional<double> cpus;
  std::optional<uint64_t> memory;
};
ControlGroupLimits control_group_limits(const Path& mount, const Path& group);

}  // namespace paddock
