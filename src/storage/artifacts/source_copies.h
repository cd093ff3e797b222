#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "storage/artifacts/file_store.h"
#include "storage/artifacts/manifest.h"

// Copies of models as the hub served them, one for each commit, for when the hub no longer does.
namespace paddock::artifacts {

// Copies the `originals`, each under its name, unless the commit has its copy. `on_file` hears the
// size of each as it is done.
void keep_source_copy(FileStore& files, std::string_view commit,
                      const std::map<std::string, Path>& originals,
                      const std::function<void(uint64_t bytes)>& on_file);

// What stands for the commit in a copy of its tokenizer alone, which must not pass for a copy of
// its model. It has forty digits too.
std::string tokenizer_copy_name(std::string_view commit);

// Its location, if there is a complete one.
std::optional<std::string> find_source_copy(const FileStore& files, std::string_view commit);

// Whether the artifact was made from a commit that has no copy.
bool lacks_source_copy(const FileStore& files, const Recipe& recipe);

// Commit -> bytes, complete or not.
std::map<std::string, uint64_t> list_source_copies(const FileStore& files);

void remove_source_copy(FileStore& files, std::string_view commit);

}  // namespace paddock::artifacts
