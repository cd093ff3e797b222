#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/text/stop_matcher.h"
#include "worker/generation/channel.h"

namespace paddock::worker {

// The request's own stopping words, else those of the resolved formatter; a raw prompt has none.
std::vector<std::string> stopping_words(const protocol::ReplyRequest& request,
                                        const chat::Formatter& resolved);

// One candidate's text as it is being written. It streams the text if the task asks for that.
class CandidateText {
 public:
  // The task and the channel must outlive it.
  CandidateText(const Task& task, Channel& channel, int index,
                std::span<const std::string> stopping_words);

  // Tells of a token before its bytes are added.
  void note(protocol::Prediction prediction);

  // False once a stopping word has ended the text.
  bool add(std::string_view bytes);

  // Call once. `finish` is the reason unless a stopping word came first.
  protocol::Candidate end(protocol::Finish finish);

 private:
  void release(std::string text, bool is_whole = false);

  const Task& task_;
  Channel& channel_;
  int index_;
  text::StopMatcher stops_;
  protocol::Candidate candidate_;
  size_t predictions_released_ = 0;
  size_t predicted_bytes_ = 0;  // of those
  size_t tokens_ = 0;
  double logprob_sum_ = 0;
};

}  // namespace paddock::worker
