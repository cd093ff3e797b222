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

// How often a ranker orders two replies as they were rated, beside other rankings.
void print_agreement(Output& output, const std::string& ranker, const protocol::Estimate& agreement,
                     std::span<const protocol::Baseline> baselines);

}  // namespace paddock::cli
