#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "base/os/files.h"
#include "storage/hub/snapshot.h"

namespace paddock::hub {

// The files of a commit as huggingface_hub keeps them: name -> {size, blob_id, lfs_sha256, ...}.
struct Listing {
  Json files = Json::object();
  bool is_complete = false;  // the hub's own tree, not one pieced together from a mirror's answers
};

// In order of name. Throws Invalid for a name that would lead out of the snapshot.
std::vector<ModelFile> files_of(const Json& listed);

// One repository's part of the cache that huggingface_hub uses.
class RepoCache {
 public:
  RepoCache(const Path& cache, std::string_view repo);

  const Path& root() const { return root_; }
  Path snapshot(std::string_view commit) const;
  Path blob(std::string_view hash) const;
  Path partial(std::string_view hash) const;  // the blob while it arrives
  Path lock(std::string_view hash) const;

  // The commit that a branch or tag was last seen at.
  std::optional<std::string> find_ref(std::string_view revision) const;
  void save_ref(std::string_view revision, std::string_view commit) const;

  std::optional<std::vector<ModelFile>> find_listing(std::string_view commit) const;
  void save_listing(std::string_view commit, const Listing& listing) const;

  // Whether the hub has served this commit to a caller without a token.
  bool was_public(std::string_view commit) const;
  void note_public(std::string_view commit) const;

  // What another program has put in a snapshot without leaving a listing.
  std::vector<ModelFile> files_present(std::string_view commit) const;

  // Makes a blob appear at `path` in a snapshot.
  void link(std::string_view hash, const Path& path) const;

 private:
  Path listing_path(std::string_view commit, bool is_complete) const;

  Path root_;
};

}  // namespace paddock::hub
