#pragma once

#include <atomic>
#include <vector>

#include "domain/protocol/tenants/fair_limit.h"
#include "model/remote/endpoint.h"
#include "worker/generation/generator.h"
#include "worker/generation/prompter.h"

namespace paddock::worker {

// Generates through a remote server, with one call for each candidate, since few servers take `n`.
// Five templates need the completions route and the formatter `model` suits the chat route; where
// the server turns out to lack one, the other is used.
class EndpointGenerator final : public Generator {
 public:
  // Without a prompter, tokens are estimated. It must outlive this.
  EndpointGenerator(remote::EndpointOptions options, const Prompter* prompter);

  std::unique_ptr<Generation> start(Task task) override;

 private:
  class Calls;

  enum class Support { Unknown, Present, Missing };

  // A request as one of the two routes takes it.
  struct Form {
    protocol::ReplyRequest request;
    std::string model_input;
    std::atomic<Support>* route;
    text::ThoughtSplitter splitter{};
  };

  std::vector<Form> forms_to_try(const protocol::ReplyRequest& request);
  Form chat_form(protocol::ReplyRequest request);
  Form completion_form(protocol::ReplyRequest request);

  remote::Endpoint endpoint_;
  const Prompter* prompter_;
  protocol::FairLimit extra_calls_;
  std::atomic<Support> chat_route_ = Support::Unknown;
  std::atomic<Support> completions_route_ = Support::Unknown;
};

}  // namespace paddock::worker
