#include "server/lifecycle/upload_limits.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::lifecycle {
namespace {

constexpr uint64_t kMaxDiskReserve = 2'000'000'000;
constexpr std::string_view kFreeSome = "make room with `paddock uploads delete ID`";

}  // namespace

void require_within_limits(const submission::Owner& owner, uint64_t of_upload, uint64_t of_owner,
                           const UploadLimits& limits) {
  if (of_upload > limits.max_size) {
    fail(ErrorKind::Invalid, "an upload may have {}; ask an admin to raise max_upload_size",
         format_bytes(limits.max_size));
  }
  if (!owner.is_admin && of_owner > limits.quota) {
    fail(ErrorKind::Denied, "this would take the uploads of {} past their quota of {}; {}",
         owner.name, format_bytes(limits.quota), kFreeSome);
  }
}

void require_disk_room(const submission::Owner& owner, uint64_t of_owner, uint64_t to_come,
                       const std::filesystem::space_info& disk) {
  const uint64_t left = disk.available - std::min<uint64_t>(disk.available, to_come);
  // However large the quota, one owner may not use more of the disk than remains free.
  if (!owner.is_admin && of_owner > left) {
    fail(
        ErrorKind::Denied,
        "the uploads of {} would take {}, which is more than the server's disk would have left; {}",
        owner.name, format_bytes(of_owner), kFreeSome);
  }
  // The database and the jobs write there too.
  if (left < std::min<uint64_t>(kMaxDiskReserve, disk.capacity / 10)) {
    fail(ErrorKind::Unavailable,
         "the server's disk is too full for this file; delete an upload, or ask an admin to run "
         "`paddock gc`");
  }
}

}  // namespace paddock::lifecycle
