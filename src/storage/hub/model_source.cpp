#include "storage/hub/model_source.h"

#include <algorithm>

#include "base/error.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "storage/hub/names.h"

namespace paddock::hub {
namespace {

bool is_revision(std::string_view revision) {
  constexpr size_t kMaxLength = 200;
  return revision.size() <= kMaxLength && is_relative_name(revision) && !revision.contains(' ');
}

std::optional<std::string_view> path_on_the_hub(std::string_view url) {
  for (const std::string_view start : {"https://", "http://", "www."}) {
    if (url.starts_with(start)) url.remove_prefix(start.size());
  }
  for (const std::string_view host : {"huggingface.co/", "hf.co/", "hf://"}) {
    if (url.starts_with(host)) return url.substr(0, url.find_first_of("?#")).substr(host.size());
  }
  return std::nullopt;
}

// "org/name/tree/main" is "org/name@main", and any other page of a repository is the repository.
std::string name_in_url(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, '/');
  if (parts.size() < 2) return std::string(path);
  if (parts[0] == "datasets" || parts[0] == "spaces" || parts[0] == "collections") {
    fail(ErrorKind::Invalid, "that address is among the hub's {}; give a model's", parts[0]);
  }
  const std::string repo = fmt::format("{}/{}", parts[0], parts[1]);
  const bool has_revision =
      parts.size() > 3 && !parts[3].empty() &&
      (parts[2] == "tree" || parts[2] == "blob" || parts[2] == "resolve" || parts[2] == "commit");
  if (has_revision && parts[2] == "tree" && parts.size() > 4 && !parts[4].empty()) {
    fail(ErrorKind::Invalid,
         "that address is of the subfolder '{}', and only a repository's top level is read; give "
         "{}, or download the subfolder and give that",
         excerpt(parts[4]), excerpt(repo, 200));
  }
  return has_revision ? repo + "@" + unescape_url_part(parts[3]) : repo;
}

}  // namespace

ModelSource parse_repo(std::string_view model) {
  model = trim(model);
  const std::string name =
      path_on_the_hub(model).transform(name_in_url).value_or(std::string(model));
  const size_t at = name.find('@');
  ModelSource source{.repo = name.substr(0, at),
                     .revision = at == std::string::npos ? "" : name.substr(at + 1)};
  const std::vector<std::string_view> parts = split(source.repo, '/');
  if (parts.size() != 2 || !std::ranges::all_of(parts, is_repo_name)) {
    fail(ErrorKind::Invalid,
         "'{}' is not a model; give org/name, org/name@revision, a Hugging Face URL or a folder",
         excerpt(model, 200));
  }
  if (at != std::string::npos && !is_revision(source.revision)) {
    fail(ErrorKind::Invalid, "'{}' is not a branch, tag or commit", excerpt(source.revision));
  }
  return source;
}

ModelSource parse_model(std::string_view model) {
  std::error_code unreadable;
  if (std::filesystem::is_directory(model, unreadable)) {
    Path folder = std::filesystem::absolute(model).lexically_normal();
    if (!folder.has_filename()) folder = folder.parent_path();
    return {.repo = folder.filename().string(), .folder = folder};
  }
  if (std::filesystem::exists(model, unreadable)) {
    fail(ErrorKind::Invalid, "{} is a file; give the folder with config.json and the weights",
         model);
  }
  if (model.starts_with('.') || model.starts_with('/') || model.starts_with('~')) {
    fail(ErrorKind::NotFound, "there is no folder {}; check the path", excerpt(model, 200));
  }
  return parse_repo(model);
}

std::string to_string(const ModelSource& source) {
  if (source.is_folder()) return source.folder.string();
  return source.revision.empty() ? source.repo : source.repo + "@" + source.revision;
}

bool is_commit(std::string_view revision) {
  return revision.size() == kSha1Digits && is_hash(revision);
}

}  // namespace paddock::hub
