#include "storage/artifacts/source_copies.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/crypto/hash.h"

namespace paddock::artifacts {
namespace {

constexpr std::string_view kFolder = "sources";

// Written last. It lies in a folder of its own so that it can be removed first.
constexpr std::string_view kSealFolder = "seal";
constexpr std::string_view kSeal = "seal/files.txt";

std::string folder_of(std::string_view commit) { return fmt::format("{}/{}", kFolder, commit); }

}  // namespace

void keep_source_copy(FileStore& files, std::string_view commit,
                      const std::map<std::string, Path>& originals,
                      const std::function<void(uint64_t bytes)>& on_file) {
  if (find_source_copy(files, commit)) return;
  for (const auto& [name, original] : originals) {
    const Path file = std::filesystem::canonical(original);
    files.copy_in(file, fmt::format("{}/{}", folder_of(commit), name));
    on_file(std::filesystem::file_size(file));
  }
  const TemporaryFolder scratch;
  write_file(scratch.path() / "seal",
             fmt::format("{}\n", fmt::join(std::views::keys(originals), "\n")));
  files.copy_in(scratch.path() / "seal", fmt::format("{}/{}", folder_of(commit), kSeal));
}

std::string tokenizer_copy_name(std::string_view commit) {
  return sha256(fmt::format("tokenizer {}", commit)).substr(0, commit.size());
}

std::optional<std::string> find_source_copy(const FileStore& files, std::string_view commit) {
  const bool is_sealed =
      std::ranges::contains(files.list(folder_of(commit)), kSeal, &StoredFile::name);
  return is_sealed ? std::optional(files.location(folder_of(commit))) : std::nullopt;
}

bool lacks_source_copy(const FileStore& files, const Recipe& recipe) {
  const auto lacks = [&](const Source& source) {
    const bool is_from_hub = source.repo.contains('/');  // no folder's name has one
    return is_from_hub && !find_source_copy(files, source.revision);
  };
  if (const auto& named = recipe.tokenizer;
      named && lacks({named->repo, tokenizer_copy_name(named->revision)})) {
    return true;
  }
  return lacks(recipe.source) || (recipe.base && lacks(*recipe.base));
}

std::map<std::string, uint64_t> list_source_copies(const FileStore& files) {
  std::map<std::string, uint64_t> sizes;
  for (const StoredFile& file : files.list(kFolder)) {
    sizes[file.name.substr(0, file.name.find('/'))] += file.bytes;
  }
  return sizes;
}

void remove_source_copy(FileStore& files, std::string_view commit) {
  files.remove(fmt::format("{}/{}", folder_of(commit), kSealFolder));
  files.remove(folder_of(commit));
}

}  // namespace paddock::artifacts
