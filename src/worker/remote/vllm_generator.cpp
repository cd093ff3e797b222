#include "worker/remote/vllm_generator.h"

#include "domain/protocol/engines/vllm_rules.h"
#include "worker/generation/load_metrics.h"
#include "worker/remote/vllm_call.h"

namespace paddock::worker {
namespace {

// With more, vLLM's GPU runner does not refuse the request but crashes, for all its users.
constexpr size_t kMaxBiasedTokens = 1024;

void check_request(const protocol::ReplyRequest& request) {
  Problems problems;
  protocol::check_for_vllm(request.params, problems);
  if (request.logit_bias.size() > kMaxBiasedTokens) {
    problems.add("logit_bias", fmt::format("on vLLM, may name {} tokens", kMaxBiasedTokens));
  }
  problems.raise("request");
}

}  // namespace

VllmGenerator::VllmGenerator(vllm::Server& server, const Prompter& prompter, Metrics& metrics)
    : server_(server), prompter_(prompter), tokens_(prompter.tokenizer()) {
  server_.admission().watch([&metrics](vllm::Admission::Load load) {
    metrics.set(kRunningRequests, load.running);
    metrics.set(kWaitingRequests, load.waiting);
  });
}

std::unique_ptr<Generation> VllmGenerator::start(Task task) {
  const Stopwatch stopwatch;
  check_request(task.request);
  return std::make_unique<VllmCall>(server_, prompter_, tokens_, task,
                                    prompter_.prompt(task.request), stopwatch);
}

}  // namespace paddock::worker
