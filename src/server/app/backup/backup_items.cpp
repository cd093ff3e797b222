#include "server/app/backup/backup_items.h"

#include <algorithm>

#include "base/format_version.h"
#include "base/strings.h"
#include "server/app/backup/partial_backup.h"
#include "server/platform/storage.h"
#include "server/store/models/holdings.h"
#include "server/store/models/submissions.h"
#include "server/store/models/uploads.h"
#include "storage/artifacts/source_copies.h"

namespace paddock::app {
namespace {

using ItemKind = BackupItem::Kind;

bool has_passed_pipeline(const submission::Record& record) {
  return may_serve(record.status) || record.status == submission::Status::Inactive;
}

}  // namespace

ItemCopier::ItemCopier(const BackupOrder& order, store::SnapshotSource& original, Path backup)
    : order_(order),
      original_(original),
      backup_(std::move(backup)),
      artifact_files_(artifacts::open_file_store(
          platform::artifacts_location(order.data_folder, order.settings))),
      files_(
          artifacts::open_file_store(platform::files_location(order.data_folder, order.settings))) {
}

BackupItems ItemCopier::items_of(store::Sql& database) const {
  std::map<std::string, BackupItem> by_folder;
  const auto add = [&](ItemKind kind, const std::string& folder, const std::string& needed_by) {
    BackupItem& item = by_folder.try_emplace(folder, BackupItem{kind, folder}).first->second;
    if (item.needed_by.empty()) item.needed_by = needed_by;
  };
  for (const submission::Record& record : store::list_submissions(database)) {
    const std::string needed_by = has_passed_pipeline(record) ? record.id : "";
    for (const std::string& held : store::held_by(database, record.id)) {
      const bool is_artifact = artifacts::is_key(held);
      // It holds its judge's artifact from before that is stored, and can do without it.
      const bool is_judge = is_artifact && held != record.outcome.model.artifact &&
                            held != record.outcome.reward.artifact;
      add(is_artifact ? ItemKind::Artifact : ItemKind::Upload,
          (is_artifact ? "artifacts/" : "uploads/") + held, is_judge ? "" : needed_by);
    }
    if (record.status == submission::Status::TornDown) continue;
    if (const std::string& name = record.outcome.endpoint_tokenizer; !name.empty()) {
      add(ItemKind::Tokenizer, name, needed_by);
    }
  }
  for (const std::string& id : store::upload_ids(database)) {
    add(ItemKind::Upload, "uploads/" + id, "");
  }
  for (const auto& [commit, bytes] : artifacts::list_source_copies(*files_)) {
    if (!artifacts::find_source_copy(*files_, commit)) continue;
    add(ItemKind::SourceCopy, "sources/" + commit, "");
  }
  BackupItems items;
  for (auto& [folder, item] : by_folder) items.insert(std::move(item));
  return items;
}

BackupItems ItemCopier::copy(const BackupItems& items) {
  BackupItems missing;
  for (const BackupItem& item : items) {
    if (!try_copy(item)) missing.insert(item);
  }
  // A plain folder has no manifest to show that it is whole. But its removal begins only once
  // nothing refers to it, so one that is referred to now was not being removed while it was read.
  const BackupItems referred_to = items_of(original_.live());
  for (const BackupItem& item : items) {
    if (item.kind == ItemKind::Artifact) continue;
    if (!std::ranges::contains(referred_to, item.folder, &BackupItem::folder)) missing.insert(item);
  }
  return missing;
}

void ItemCopier::keep_only(const BackupItems& items) {
  for (const auto& [folder, files] : copied_) {
    if (std::ranges::contains(items, folder, &BackupItem::folder)) continue;
    std::filesystem::remove_all(backup_ / folder);
  }
}

bool ItemCopier::try_copy(const BackupItem& item) try {
  return item.kind == ItemKind::Artifact ? copy_artifact(item) : copy_plain_folder(item);
} catch (const NewerFormat& error) {
  throw NewerFormat(fmt::format("{}: {}", item.folder, error.what()));
} catch (const Error& error) {
  require_not_stopped(order_.stop);
  const bool is_gone_or_damaged =
      error.kind() == ErrorKind::NotFound || error.kind() == ErrorKind::Invalid;
  if (is_gone_or_damaged || !is_still_referred_to(item)) return false;
  throw;
}

bool ItemCopier::is_still_referred_to(const BackupItem& item) {
  return std::ranges::contains(items_of(original_.live()), item.folder, &BackupItem::folder);
}

// One that has been made again under its key is as good as the first, so it is copied once.
bool ItemCopier::copy_artifact(const BackupItem& item) {
  if (copied_.contains(item.folder)) return true;
  const Path key = Path(item.folder).filename();
  const TemporaryFolder copy(backup_);
  const auto copy_file = [&](std::string_view name) {
    require_not_stopped(order_.stop);
    artifact_files_->copy_out((key / name).string(), copy.path() / name);
  };
  copy_file(artifacts::kManifestFile);
  const artifacts::Manifest manifest = artifacts::read_manifest(copy.path());
  order_.on_step(fmt::format("copying {} ({}, {})", manifest.recipe.source.repo,
                             manifest.recipe.profile,
                             format_bytes(artifacts::total_bytes(manifest))));
  for (const artifacts::ArtifactFile& file : manifest.files) copy_file(file.name);
  artifacts::verify_files(copy.path(), manifest);
  make_folder((backup_ / item.folder).parent_path());
  move_into_place(copy.path(), backup_ / item.folder);
  copied_.try_emplace(item.folder);
  return true;
}

// An upload changes until it is submitted, so each pass copies what is new in it.
bool ItemCopier::copy_plain_folder(const BackupItem& item) {
  const std::vector<artifacts::StoredFile> files = files_->list(item.folder);
  std::vector<artifacts::StoredFile>& copied = copied_[item.folder];
  for (const artifacts::StoredFile& file : files) {
    if (std::ranges::contains(copied, file)) continue;
    require_not_stopped(order_.stop);
    const std::string path = artifacts::require_inside(item.folder + "/" + file.name);
    order_.on_step(fmt::format("copying {} ({})", path, format_bytes(file.bytes)));
    files_->copy_out(path, backup_ / path);
    copied.push_back(file);
  }
  return !files.empty();
}

}  // namespace paddock::app
