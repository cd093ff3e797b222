#pragma once

#include <string_view>

#include "storage/hub/cache.h"
#include "storage/hub/connection.h"

namespace paddock::hub {

// Whether `path` holds a file of the right size. Nothing gets there unverified.
bool is_in_place(const ModelFile& file, const Path& path);

// The file's hash, or a stand-in where the hub gives none.
std::string blob_name(std::string_view commit, const ModelFile& file);

uint64_t bytes_missing(const RepoCache& cache, std::string_view commit, const ModelFile& file);

// Brings a file into the cache and links it into the commit's snapshot. It goes on from whatever
// an earlier try left, and waits while another process is fetching the same bytes.
void download(const Connection& hub, const RepoCache& cache, std::string_view commit,
              const ModelFile& file, const Progress& progress);

}  // namespace paddock::hub
