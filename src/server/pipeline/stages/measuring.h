#pragma once

#include <optional>
#include <string>

#include "server/evaluate/stress_check.h"
#include "server/pipeline/stages/stages.h"

// What the stages that only measure have in common.
namespace paddock::pipeline {

// Asks the submission through the gateway, as a user would.
evaluate::Ask ask_model(const Run& run);

// The result of a stage that the submission or the operator asked to skip.
std::optional<StageResult> skipped_on_request(const Run& run, submission::Stage stage);

// The summary of a stage that took over the result of a `Run::twin`.
std::string taken_from(const submission::Record& twin);

// Leaves the figure null, with the cause and a warning, and lets the submission go on. It throws
// instead if another attempt may do better, or if the run has been stopped.
StageResult give_up(Run& run, submission::Stage stage, const Error& cause);

// Call it before a stage stores a new result. It takes the stage's earlier warnings off the card:
// those of the old result, and that of `give_up`.
void withdraw_warnings(Run& run, submission::Stage stage);

// A digest of the server's settings behind a result. A twin's result is reused only where this is
// the same.
std::string setup_digest(const Json& settings);

}  // namespace paddock::pipeline
