#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/os/files.h"
#include "storage/artifacts/manifest.h"

// What the files of a model tell about it, whatever its family and however it is quantized.
namespace paddock::convert {

// All but `parameters` and `has_chat_template`, from a config that identify_passed_model accepts.
// Where it leaves the size of the cache open, that errs on the high side. Throws Invalid for an
// absurd number of labels.
artifacts::ModelFacts read_published_facts(const Json& config, std::vector<std::string>& warnings);

// Counts the weights that packed tensors stand for, and leaves out their scales. Throws Invalid for
// a damaged file.
int64_t count_parameters(std::span<const Path> files, const Json& config);

}  // namespace paddock::convert
