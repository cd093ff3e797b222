#include "jobs/convert/source_keeper.h"

#include "storage/artifacts/source_copies.h"

namespace paddock::convert {

SourceKeeper::SourceKeeper(std::string_view store_location)
    : store_(store_location.empty() ? nullptr : artifacts::open_file_store(store_location)) {}

hub::Settings SourceKeeper::with_fallback(hub::Settings settings) {
  if (!store_) return settings;
  settings.find_copy = [this](const std::string& commit) {
    return artifacts::find_source_copy(*store_, commit).transform([&](const std::string& location) {
      return copies_.emplace_back(location, artifacts::LocalCopy::Of::Folder).folder();
    });
  };
  return settings;
}

void SourceKeeper::keep(const hub::Snapshot& snapshot, const hub::Progress& progress) {
  if (!store_ || snapshot.source().is_folder()) return;
  uint64_t total = 0;
  for (const auto& [name, path] : snapshot.fetched()) total += std::filesystem::file_size(path);
  uint64_t done = 0;
  artifacts::keep_source_copy(*store_, snapshot.revision(), snapshot.fetched(),
                              [&](uint64_t bytes) { progress(done += bytes, total); });
}

}  // namespace paddock::convert
