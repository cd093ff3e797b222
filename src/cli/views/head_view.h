#pragma once

#include <optional>
#include <span>
#include <string>

#include "cli/console.h"
#include "domain/protocol/head.h"

namespace paddock::cli {

// One row for each file.
void print_detections(Output& output, std::span<const protocol::Detection> files);

// What was measured on held-out rows.
void print_figures(Output& output, const protocol::Head& head);

}  // namespace paddock::cli
