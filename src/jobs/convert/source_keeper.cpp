#include "jobs/convert/source_keeper.h"

#include "storage/artifacts/source_copies.h"

namespace paddock::convert {
namespace {

std::string copy_name(const std::string& commit, SourceKeeper::Part part) {
  return part == SourceKeeper::Part::Whole ? commit : artifacts::tokenizer_copy_name(commit);
}

}  // namespace

SourceKeeper::SourceKeeper(std::string_view store_location)
    : store_(store_location.empty() ? nullptr : artifacts::open_file_store(store_location)) {}

hub::Settings SourceKeeper::with_fallback(hub::Settings settings, Part part) {
  if (!store_) return settings;
  settings.find_copy = [this, part](const std::string& commit) {
    const std::string name = copy_name(commit, part);
    return artifacts::find_source_copy(*store_, name).transform([&](const std::string& location) {
      return copies_.emplace_back(location, artifacts::LocalCopy::Of::Folder).folder();
    });
  };
  return settings;
}

void SourceKeeper::keep(const hub::Snapshot& snapshot, const hub::Progress& progress, Part part) {
  if (!store_ || snapshot.source().is_folder()) return;
  uint64_t total = 0;
  for (const auto& [name, path] : snapshot.fetched()) total += std::filesystem::file_size(path);
  uint64_t done = 0;
  artifacts::keep_source_copy(*store_, copy_name(snapshot.revision(), part), snapshot.fetched(),
                              [&](uint64_t bytes) { progress(done += bytes, total); });
}

}  // namespace paddock::convert
