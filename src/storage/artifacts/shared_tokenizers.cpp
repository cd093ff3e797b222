#include "storage/artifacts/shared_tokenizers.h"

#include <set>

#include "base/crypto/hash.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/artifacts/local_copy.h"

namespace paddock::artifacts {
namespace {

constexpr std::string_view kTokenizersFolder = "tokenizers";

}  // namespace

std::string share_tokenizer(FileStore& files, const Path& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_regular_file() && is_tokenizer_file(entry.path())) {
      names.insert(entry.path().filename());
    }
  }
  Hasher content;
  for (const std::string& name : names) content.update(name + sha256_of_file(folder / name));
  const Path shared = Path(kTokenizersFolder) / content.finish();
  for (const std::string& name : names) files.copy_in(folder / name, (shared / name).string());
  return shared;
}

std::map<std::string, uint64_t> list_shared_tokenizers(const FileStore& files) {
  std::map<std::string, uint64_t> sizes;
  for (const StoredFile& file : files.list(kTokenizersFolder)) {
    const std::string hash = Path(file.name).parent_path();
    if (is_key(hash)) sizes[Path(kTokenizersFolder) / hash] += file.bytes;
  }
  return sizes;
}

}  // namespace paddock::artifacts
