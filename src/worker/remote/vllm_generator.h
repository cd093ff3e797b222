#pragma once

#include "base/net/metrics.h"
#include "model/text/token_finder.h"
#include "model/vllm/server.h"
#include "worker/generation/generator.h"
#include "worker/generation/prompter.h"

namespace paddock::worker {

// Has a vLLM of ours sample the tokens. The prompt and all that is made of the tokens are ours.
class VllmGenerator final : public Generator {
 public:
  // The references must outlive it.
  VllmGenerator(vllm::Server& server, const Prompter& prompter, Metrics& metrics);

  std::unique_ptr<Generation> start(Task task) override;

 private:
  vllm::Server& server_;
  const Prompter& prompter_;
  const text::TokenFinder tokens_;
};

}  // namespace paddock::worker
