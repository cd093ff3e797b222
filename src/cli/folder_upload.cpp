#include "cli/folder_upload.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/strings.h"
#include "base/url.h"
#include "cli/json_path.h"
#include "cli/progress_display.h"

namespace paddock::cli {
namespace {

bool is_wanted(const Path& file, UploadScope scope) {
  const std::string name = file.filename();
  if (name.starts_with('.')) return false;
  if (name.ends_with(".safetensors")) {
    const bool repeats_shards = name.starts_with("consolidated") &&
                                exists(file.parent_path() / "model.safetensors.index.json");
    return scope == UploadScope::Everything && !repeats_shards;
  }
  return name.ends_with(".json") || name.ends_with(".jinja") || name == "merges.txt" ||
         name == "vocab.txt" || name == "tokenizer.model";
}

std::vector<Path> wanted_files(const Path& folder, UploadScope scope) {
  std::error_code error;
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.is_regular_file() && is_wanted(entry.path(), scope)) files.push_back(entry.path());
  }
  if (error) fail_on_file("list", folder, error.value());
  if (files.empty()) {
    fail(ErrorKind::Invalid, "{} holds no model; expected config.json and .safetensors files",
         folder.string());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::string upload_folder(const ApiClient& api, const Path& folder, UploadScope scope,
                          Output& progress) {
  const std::vector<Path> paths = wanted_files(folder, scope);
  uint64_t total = 0;
  for (const Path& path : paths) total += file_size(path);

  const std::string id = text_at(api.post("/uploads"), "upload_id");
  ProgressDisplay display(progress);
  uint64_t sent_before = 0;
  for (const Path& path : paths) {
    const File file(path, File::Mode::Read);
    const auto read_at = [&](uint64_t offset, std::span<std::byte> buffer) {
      const uint64_t sent = sent_before + offset;
      display.update("upload", static_cast<double>(sent) / static_cast<double>(total),
                     fmt::format("{} of {}", format_bytes(sent), format_bytes(total)));
      return file.read_at(offset, buffer);
    };
    api.upload(fmt::format("/uploads/{}/{}", escape_url_part(id),
                           escape_url_part(path.filename().string())),
               {file.size(), read_at});
    sent_before += file.size();
  }
  display.finish(ProgressDisplay::Outcome::Done, format_bytes(total));
  return id;
}

}  // namespace paddock::cli
