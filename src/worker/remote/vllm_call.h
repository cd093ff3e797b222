#pragma once

#include <mutex>
#include <thread>

#include "model/text/token_finder.h"
#include "model/vllm/completion.h"
#include "worker/generation/transcriber.h"

namespace paddock::worker {

// One request on its way through vLLM, which knows nothing of thoughts or schemas. One call writes
// all the candidates freely. A candidate whose token is not allowed is taken up again from there:
// one call draws an allowed token in its place, and the next goes on freely. The prefix cache makes
// that cheap.
class VllmCall final : public Generation {
 public:
  // The references must outlive it.
  VllmCall(vllm::Server& server, const Prompter& prompter, const text::TokenFinder& finder,
           const Task& task, const text::Prompt& prompt, Stopwatch stopwatch);

  protocol::ReplyEvent next() override { return channel_->receive(); }

 private:
  struct Progress {
    std::vector<Token> tokens;
    bool has_ended = false;
    bool was_refused = false;  // its last token, which is not among `tokens`
  };

  void run(vllm::Server::Call call);
  void resume_unfinished(const vllm::Server::Call& call);
  void resume(size_t candidate, const vllm::Server::Call& call);

  // False if this call has nothing more to give the candidate.
  bool take(size_t candidate, const vllm::WrittenToken& written);

  bool is_unfinished(size_t candidate) const;
  std::vector<Token> stop_tokens(std::span<const std::string> stopping_words) const;
  std::vector<Token> allowed_tokens(size_t candidate);

  vllm::Server& server_;
  const Prompter& prompter_;
  const text::TokenFinder& finder_;
  const size_t room_;
  const bool scores_prompt_;
  std::shared_ptr<Channel> channel_;
  std::mutex mutex_;  // of the transcriber's counts, while several candidates are resumed
  Transcriber transcriber_;
  vllm::Completion completion_;
  std::vector<Progress> progress_;
  std::jthread thread_;
};

}  // namespace paddock::worker
