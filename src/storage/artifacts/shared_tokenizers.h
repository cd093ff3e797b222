#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "storage/artifacts/file_store.h"

// The tokenizers of endpoints, where a worker on any machine finds them. Each is a folder of the
// file store, named "tokenizers/HASH" for its content, so a record's mention of it outlasts a move.
namespace paddock::artifacts {

// Copies a folder's tokenizer files to the store, and returns the name.
std::string share_tokenizer(FileStore& files, const Path& folder);

// Name -> bytes, complete or not.
std::map<std::string, uint64_t> list_shared_tokenizers(const FileStore& files);

}  // namespace paddock::artifacts
