#include "cli/views/latency_table.h"

#include <fmt/format.h>

namespace paddock::cli {

std::string latency_table(const submission::ProfileResult& profile) {
  if (profile.levels.empty()) return "";
  std::string table = "clients  replies/s      mean       p50       p90      n";
  for (const submission::ProfileLevel& level : profile.levels) {
    table += fmt::format("\n{:7}  {:9.2f}  {:6.3f} s  {:6.3f} s  {:6.3f} s  {:5}", level.clients,
                         level.throughput, level.mean, level.p50, level.p90, level.requests);
  }
  return table;
}

}  // namespace paddock::cli
