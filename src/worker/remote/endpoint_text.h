#pragma once

#include "domain/protocol/openai/openai_remote.h"
#include "worker/generation/candidate_text.h"

namespace paddock::worker {

// Passes one answer of an endpoint on to a candidate's text, with its thought set apart.
class EndpointText {
 public:
  // The text must outlive it. `max_top` is how many alternatives of each token are wanted.
  EndpointText(CandidateText& text, text::ThoughtSplitter splitter, size_t max_top)
      : text_(text), splitter_(std::move(splitter)), max_top_(max_top) {}

  // False once a stopping word has ended the text.
  bool add(protocol::RemotePiece piece);

  // The answer is over.
  void flush() { text_.add_rest(splitter_); }

  protocol::Finish finish() const { return finish_; }
  const std::optional<protocol::Usage>& usage() const { return usage_; }

  // Whether the limit came before any of the reply.
  bool was_cut_in_thought() const {
    return has_thought_ && !has_reply_ && finish_ == protocol::Finish::Length;
  }

 private:
  CandidateText& text_;
  text::ThoughtSplitter splitter_;
  size_t max_top_;
  protocol::Finish finish_ = protocol::Finish::Stop;
  std::optional<protocol::Usage> usage_;
  bool has_thought_ = false;
  bool has_reply_ = false;
};

}  // namespace paddock::worker
