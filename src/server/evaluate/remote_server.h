#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/net/http_client.h"
#include "domain/protocol/openai/openai.h"
#include "domain/protocol/openai/openai_remote.h"
#include "domain/submission/results.h"

namespace paddock::evaluate {

struct RemoteOptions {
  std::string url;
  std::string model;  // empty for the only one that it lists
  std::string key;
  std::optional<protocol::OpenAiApi> api;  // by default chat, or else completions
  int input_tokens = submission::Workload().input_tokens;
  int output_tokens = submission::Workload().output_tokens;
  std::optional<int> best_of;  // by default Workload's, or 1 if that would take several requests
};

// An OpenAI-compatible server that is to be profiled. No message holds the key.
class RemoteServer {
 public:
  // Learns from a few small requests which route and fields the server takes, how it can be asked
  // for several candidates, and how many words make a prompt of the wanted length.
  explicit RemoteServer(RemoteOptions options);

  const std::string& model() const { return options_.model; }
  std::string_view route() const;
  const submission::Workload& workload() const { return workload_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  // "best_of", "n", or "requests" for one request a candidate.
  std::string_view candidates_by() const;

  // A SendRequest.
  protocol::Usage send(const std::stop_token& stop) const;

 private:
  enum class Candidates { BestOf, N, Requests };

  struct Completion {
    protocol::Usage usage;
    int choices = 0;
  };

  void choose_model();
  void choose_route();
  void choose_dialect();
  void choose_candidates();
  void choose_length();

  Json body_of(int words, int output_tokens) const;
  Completion complete(const Json& body, const std::stop_token& stop = {}) const;
  http::Request prepare(std::string_view route) const;
  std::string fetch(const http::Request& request) const;

  RemoteOptions options_;
  http::Client http_;
  submission::Workload workload_;
  protocol::OpenAiApi api_ = protocol::OpenAiApi::Chat;
  protocol::Dialect dialect_ = protocol::Dialect::Extended;
  protocol::LimitName limit_name_ = protocol::LimitName::MaxTokens;
  Candidates candidates_ = Candidates::Requests;
  bool counts_first_choice_ = false;  // and no other in its usage, as llama-server does
  int words_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace paddock::evaluate
