#include "cli/client/folder_upload.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json/json_path.h"
#include "base/log.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "cli/views/progress_display.h"
#include "storage/hub/subfolders.h"

namespace paddock::cli {
namespace {

bool is_wanted(const Path& file) {
  const std::string name = file.filename();
  if (name.starts_with('.')) return false;
  if (name.ends_with(".safetensors")) {
    const bool repeats_shards = name.starts_with("consolidated") &&
                                exists(file.parent_path() / "model.safetensors.index.json");
    if (repeats_shards) log::warning("the weights are read from the shards, and not from {}", name);
    return !repeats_shards;
  }
  return name.ends_with(".json") || name.ends_with(".jinja") || name == "merges.txt" ||
         name == "vocab.txt" || name.starts_with("tokenizer.model");
}

std::vector<Path> wanted_files(const Path& folder) {
  std::error_code error;
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.is_regular_file() && is_wanted(entry.path())) files.push_back(entry.path());
  }
  if (error) fail_on_file("list", folder, error.value());
  if (const auto subfolders = hub::model_subfolders(folder); !subfolders.empty()) {
    if (!std::ranges::contains(files, ".safetensors", &Path::extension)) {
      hub::refuse_subfolders(folder.string(), subfolders);
    }
    log::warning("{}", hub::warn_of_subfolders(subfolders));
  }
  if (files.empty()) {
    fail(ErrorKind::Invalid, "{} holds no model; expected config.json and .safetensors files",
         folder.string());
  }
  std::ranges::sort(files);
  return files;
}

uint64_t bytes_to_send(const Path& file, UploadScope scope) {
  constexpr uint64_t kGlimpse = 4096;  // enough to tell weights from a Git LFS pointer
  const uint64_t size = File(file, File::Mode::Read).size();
  const bool is_cut = scope == UploadScope::Preview && file.extension() == ".safetensors";
  return is_cut ? std::min(size, kGlimpse) : size;
}

void send_files(const ApiClient& api, const std::string& id, const std::vector<Path>& paths,
                UploadScope scope, Output& progress) {
  uint64_t total = 0;
  for (const Path& path : paths) total += bytes_to_send(path, scope);

  ProgressDisplay display(progress);
  uint64_t sent_before = 0;
  for (const Path& path : paths) {
    const File file(path, File::Mode::Read);
    const uint64_t size = bytes_to_send(path, scope);
    const auto read_at = [&](uint64_t offset, std::span<std::byte> buffer) {
      const uint64_t sent = sent_before + offset;
      display.update("upload", static_cast<double>(sent) / static_cast<double>(total),
                     fmt::format("{} of {}", format_bytes(sent), format_bytes(total)));
      return file.read_at(offset, buffer.first(std::min<uint64_t>(buffer.size(), size - offset)));
    };
    api.upload(fmt::format("/uploads/{}/{}", escape_url_part(id),
                           escape_url_part(path.filename().string())),
               {size, read_at});
    sent_before += size;
  }
  display.finish(ProgressDisplay::Outcome::Done, format_bytes(total));
}

}  // namespace

PendingUploads::~PendingUploads() {
  for (const std::string& id : ids_) {
    try {
      api_.remove("/uploads/" + escape_url_part(id));
    } catch (const std::exception& error) {
      log::debug("{} stays until it expires: {}", id, error.what());
    }
  }
}

std::string PendingUploads::upload_folder(const Path& folder, UploadScope scope, Output& progress) {
  const std::vector<Path> paths = wanted_files(folder);
  ids_.push_back(text_at(api_.post("/uploads"), "upload_id"));
  send_files(api_, ids_.back(), paths, scope, progress);
  return ids_.back();
}

}  // namespace paddock::cli
