#pragma once

#include <span>
#include <string>

#include "base/json/json.h"

namespace paddock {

// One row of CSV (RFC 4180), with its line end. Null is an empty cell, and a list or an object is
// written as JSON. Text that a spreadsheet would run as a formula gets an apostrophe before it.
std::string csv_row(std::span<const Json> cells);

// A header of `columns`, then those fields of each object in `rows`.
std::string csv_table(std::span<const std::string> columns, const Json& rows);

}  // namespace paddock
