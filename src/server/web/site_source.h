#pragma once

#include <memory>
#include <optional>

#include "base/os/files.h"
#include "server/web/site.h"

namespace paddock::web {

// The site in the binary; or, for work on the pages, that in a folder such as src/server/web/files,
// read anew for each request. Any thread may call.
class SiteSource {
 public:
  explicit SiteSource(std::optional<Path> folder);

  std::shared_ptr<const Site> current() const;

 private:
  std::optional<Path> folder_;
  std::shared_ptr<const Site> embedded_;
};

}  // namespace paddock::web
