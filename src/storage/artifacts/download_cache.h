#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/os/files.h"

namespace paddock::artifacts {

// Downloaded folders, which any number of processes may share. One that nobody uses is dropped
// after a week, or sooner to keep the cache within half of the space that it could take.
class DownloadCache {
 public:
  // PADDOCK_CACHE, else "cache" in PADDOCK_HOME, else "paddock/s3" in the user's cache folder.
  static Path usual_root();

  explicit DownloadCache(const Path& root);

  struct Wanted {
    std::string id;  // a plain name that changes whenever the content does
    uint64_t bytes = 0;
    std::function<void(const Path& empty_folder)> download;
  };

  struct Entry {
    Path folder;
    std::shared_ptr<void> use;  // the entry stays as long as this does
  };

  // Of several that want the same at once, one downloads and the others wait for it.
  Entry get(const Wanted& wanted) const;

 private:
  void make_room(uint64_t bytes) const;

  Path root_;
};

}  // namespace paddock::artifacts
