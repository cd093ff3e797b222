#include "server/web/site_source.h"

#include <map>
#include <vector>

namespace paddock::web {
namespace {

struct FolderSite {
  explicit FolderSite(const Path& folder) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (!entry.is_regular_file()) continue;
      contents[entry.path().lexically_relative(folder).generic_string()] = read_file(entry.path());
    }
    for (const auto& [path, content] : contents) files.push_back({path, content});
    site.emplace(EmbeddedFolder{files});
  }

  std::map<std::string, std::string> contents;
  std::vector<EmbeddedFile> files;
  std::optional<Site> site;
};

}  // namespace

SiteSource::SiteSource(std::optional<Path> folder)
    : folder_(std::move(folder)), embedded_(folder_ ? nullptr : std::make_shared<Site>()) {}

std::shared_ptr<const Site> SiteSource::current() const {
  if (!folder_) return embedded_;
  const auto loaded = std::make_shared<FolderSite>(*folder_);
  return {loaded, &*loaded->site};
}

}  // namespace paddock::web
