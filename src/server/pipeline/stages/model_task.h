#pragma once

#include <string>
#include <vector>

#include "server/pipeline/pipeline.h"

// The command for a child that reads one model, on behalf of whoever named that model.
namespace paddock::pipeline {

struct ModelChoice {
  hub::ModelSource source;
  std::string upload;  // as in submission::Spec
  std::string commit;  // if it has been pinned, in place of the source's own revision
};

// The flag for a submission's `tokenizer`.
std::string tokenizer_argument(const hub::ModelSource& tokenizer);

// `arguments`, then the model. The child reads only what the record's owner may, and holds each
// source to the record's pins.
deploy::TaskSpec owner_task(const Pipeline& pipeline, const submission::Record& record,
                            std::vector<std::string> arguments, const ModelChoice& model);

// For a model that the operator chose, which the child reads with the server's own rights.
deploy::TaskSpec operator_task(const Pipeline& pipeline, std::vector<std::string> arguments,
                               const ModelChoice& model);

// The same, for the operator's reward model when a developer's submission uses it.
deploy::TaskSpec borrower_task(const Pipeline& pipeline, const submission::Record& record,
                               std::vector<std::string> arguments, const ModelChoice& model);

// Whether a developer's submission ranks with a model that the operator chose for everyone.
bool borrows_reward(const Pipeline& pipeline, const submission::Record& record);

}  // namespace paddock::pipeline
