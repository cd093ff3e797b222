#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/embedded.h"
#include "base/error.h"
#include "server/web/pages/pages.h"
#include "server/web/renderer.h"

namespace paddock::web {

// src/server/web/files: templates, and the assets that pages load.
EmbeddedFolder embedded_files();

struct Asset {
  std::string_view content_type;
  std::string_view content;
};

// Turns visits into HTML. `files` must outlive it. Any thread may call.
class Site {
 public:
  explicit Site(EmbeddedFolder files = embedded_files());

  // Changes with any file. Assets' addresses hold it, so that browsers may keep them for ever.
  const std::string& version() const { return version_; }

  std::string render(const Page& page, const Visit& visit) const;
  std::string render_failure(ErrorKind kind, std::string_view message, const Visit& visit) const;

  // `path` is such as "scripts/live.js".
  std::optional<Asset> find_asset(std::string_view path) const;

 private:
  std::string render(std::string_view name, Json data, std::string_view section,
                     const Visit& visit) const;

  EmbeddedFolder files_;
  std::string version_;
  Renderer renderer_;
};

}  // namespace paddock::web
