#include "lifecycle/uploads.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/strings.h"
#include "store/holdings.h"
#include "store/uploads.h"

namespace paddock::lifecycle {
namespace {

constexpr auto kShortestLife = std::chrono::days(1);
constexpr size_t kLongestName = 255;

void check_file_name(std::string_view name) {
  const auto is_plain = [](std::string_view part) {
    return !part.empty() && part != "." && part != ".." && !part.contains('\0');
  };
  if (name.size() > kLongestName || !std::ranges::all_of(split(name, '/'), is_plain)) {
    fail(ErrorKind::Invalid,
         "'{}' cannot name a file in an upload: give a relative path of up to {} bytes, without "
         "\"..\"",
         excerpt(name), kLongestName);
  }
}

uint64_t bytes_in(const Path& folder, const Path& except) {
  uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && entry.path() != except) bytes += entry.file_size();
  }
  return bytes;
}

}  // namespace

Uploads::Uploads(store::Database& database, const Clock& clock, Path root, uint64_t most_bytes)
    : database_(database), clock_(clock), root_(std::move(root)), most_bytes_(most_bytes) {}

std::string Uploads::create(std::string_view owner) {
  std::string id = "upload_" + random_hex(12);
  store::insert_upload(database_, id, owner, clock_.now());
  make_folder(folder_of(id));
  return id;
}

uint64_t Uploads::add_file(std::string_view id, std::string_view owner, std::string_view name,
                           const Source& source) {
  require(id, {.name = std::string(owner)});
  if (store::is_held(database_, id)) {
    fail(ErrorKind::Invalid, "{} has been submitted and cannot change; begin another", id);
  }
  check_file_name(name);

  const Path target = folder_of(id) / name;
  const TemporaryFolder draft(folder_of(id), ".receiving-");
  File file(draft.path() / "file", File::Mode::Replace);
  source(most_bytes_ - std::min(most_bytes_, bytes_in(folder_of(id), target)),
         [&](std::string_view bytes) { file.append(bytes); });
  file.sync();
  make_folder(target.parent_path());
  move_into_place(file.path(), target);
  return file.size();
}

void Uploads::require(std::string_view id, const submission::Owner& user) const {
  const auto owner = store::upload_owner(database_, id);
  if (owner && (owner == user.name || (user.is_admin && store::is_held(database_, id)))) return;
  fail(ErrorKind::NotFound, "{} has no upload '{}'; upload the folder again", user.name,
       excerpt(id));
}

void Uploads::remove_expired() {
  for (const std::string& id :
       store::delete_unheld_uploads(database_, clock_.now() - kShortestLife)) {
    std::filesystem::remove_all(folder_of(id));
  }
}

}  // namespace paddock::lifecycle
