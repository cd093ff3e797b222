#include "lifecycle/upload_limits.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::lifecycle {
namespace {

constexpr uint64_t kMaxDiskReserve = 2'000'000'000;
constexpr std::string_view kFreeSome = "`paddock uploads` lists them, and deletes one";

}  // namespace

void require_room(const UploadDemand& demand, const UploadLimits& limits,
                  const std::filesystem::space_info& disk) {
  if (demand.of_upload > limits.max_size) {
    fail(ErrorKind::Invalid, "an upload may have {}; ask an admin to raise max_upload_size",
         format_bytes(limits.max_size));
  }
  if (!demand.is_admin && demand.of_owner > limits.quota) {
    fail(ErrorKind::Denied, "this would take the uploads of {} past their quota of {}; {}",
         demand.owner, format_bytes(limits.quota), kFreeSome);
  }
  const uint64_t left = disk.available - std::min<uint64_t>(disk.available, demand.still_to_come);
  // However large the quota, nobody holds more than they leave to the others.
  if (!demand.is_admin && demand.of_owner_on_disk > left) {
    fail(
        ErrorKind::Denied,
        "the uploads of {} would take {}, which is more than the server's disk would have left; {}",
        demand.owner, format_bytes(demand.of_owner_on_disk), kFreeSome);
  }
  // The database and the jobs write there too.
  if (left < std::min<uint64_t>(kMaxDiskReserve, disk.capacity / 10)) {
    fail(ErrorKind::Unavailable,
         "the server's disk is too full for this file; delete an upload, or ask an admin to run "
         "`paddock gc`");
  }
}

}  // namespace paddock::lifecycle
