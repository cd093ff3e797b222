#include "jobs/convert/staging_folder.h"

#include <algorithm>
#include <system_error>

#include "base/error.h"
#include "storage/artifacts/manifest.h"

namespace paddock::convert {
namespace {

namespace fs = std::filesystem;

std::string draft_prefix(const Path& destination) {
  return fmt::format(".{}.draft-", destination.filename().string());
}

// Without links, dots or a last slash, so that it has a parent and a name.
Path resolved(const Path& folder) {
  std::error_code error;
  const Path path = fs::weakly_canonical(fs::current_path() / folder, error);
  if (error) fail_on_file("write", folder, error.value());
  return path.has_filename() ? path : path.parent_path();
}

void check_is_replaceable(const Path& folder, const Product& product) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error == std::errc::no_such_file_or_directory) return;
  if (error) fail_on_file("write", folder, error.value());

  std::vector<std::string> own;
  try {
    own = product.files_in(folder);
  } catch (const Error&) {
    own.clear();  // it is another program's folder
  }
  for (const auto& entry : entries) {
    const std::string name = entry.path().filename();
    if (std::ranges::contains(own, name)) continue;
    fail(ErrorKind::Invalid, "{} holds {}, which is not part of {}; name a new folder",
         folder.string(), name, product.name);
  }
}

void take_over_abandoned_drafts(const Path& destination, const Path& checkpoints) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(destination.parent_path(), ignored)) {
    if (!entry.path().filename().string().starts_with(draft_prefix(destination))) continue;
    try {
      if (!File(entry.path(), File::Mode::Read).try_lock()) continue;
      fs::rename(entry.path() / checkpoints.filename(), checkpoints, ignored);
      fs::remove_all(entry.path(), ignored);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::NotFound) throw;  // its own job has just removed it
    }
  }
}

Path prepared(const Path& destination, const Product& product) {
  Path path = resolved(destination);
  if (path == fs::current_path()) {
    fail(ErrorKind::Invalid,
         "the output replaces its folder, so it cannot be the current one; name a new folder");
  }
  check_is_replaceable(path, product);
  return path;
}

}  // namespace

Product artifact_product() {
  return {"an artifact", [](const Path& folder) {
            std::vector<std::string> names{std::string(artifacts::kManifestFile)};
            for (const auto& file : artifacts::read_manifest(folder).files) {
              names.push_back(file.name);
            }
            return names;
          }};
}

StagingFolder::StagingFolder(const Path& destination, Product product)
    : product_(product),
      destination_(prepared(destination, product)),
      workspace_(destination_.parent_path(), draft_prefix(destination_)),
      lock_(workspace_.path(), File::Mode::Read),
      path_(workspace_.path() / "new") {
  lock_.lock();
  take_over_abandoned_drafts(destination_, checkpoints());
  make_folder(path_);
  make_folder(checkpoints());
}

// A hard link costs no space. Where the disk has no links, the work is only done again.
void StagingFolder::save_checkpoint(std::string_view name, std::string_view key) const {
  File(path_ / name, File::Mode::Update).sync();
  std::error_code no_links;
  fs::create_hard_link(path_ / name, checkpoints() / key, no_links);
}

bool StagingFolder::restore_checkpoint(std::string_view name, std::string_view key) const {
  std::error_code absent;
  fs::create_hard_link(checkpoints() / key, path_ / name, absent);
  return !absent;
}

void StagingFolder::publish() {
  check_is_replaceable(destination_, product_);
  if (fs::exists(destination_)) move_into_place(destination_, workspace_.path() / "old");
  move_into_place(path_, destination_);
}

}  // namespace paddock::convert
