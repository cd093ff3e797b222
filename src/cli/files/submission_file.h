#pragma once

#include <string_view>

#include "base/json/json.h"
#include "base/os/files.h"

namespace paddock::cli {

// The fields of a submission written as JSON or YAML, or of a model card pasted from a page,
// however an editor saved it, with names and values as the server spells them. "-" is standard
// input. The fields are not checked: see submission::read_spec.
Json read_submission_file(const Path& path);

// The same, from text that has been decoded. Throws Invalid, naming `source` and the line.
Json parse_submission(std::string_view text, std::string_view source);

}  // namespace paddock::cli
