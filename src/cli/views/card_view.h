#pragma once

#include <string>
#include <string_view>

#include "base/json/json.h"
#include "cli/console.h"

namespace paddock::cli {

// What messages suggest to someone who has no model yet.
inline constexpr std::string_view kExampleModel = "HuggingFaceTB/SmolLM2-135M-Instruct";

Style status_style(std::string_view status);

// A submission's card for people: settings, figures, warnings and the sample reply.
void print_card(Output& output, const Json& card);

// What `submit --dry-run` shows of a server's preview.
void print_preview(Output& output, const Json& preview);

// The commands worth trying on a submission that has just been deployed.
void print_next_steps(Output& output, std::string_view id, bool server_runs);

}  // namespace paddock::cli
