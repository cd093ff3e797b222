#include "worker/remote/endpoint_text.h"

#include <algorithm>

namespace paddock::worker {
namespace {

// The server's template has opened a thought, and the server has left it in the text.
bool closes_unopened_thought(std::string_view text, const text::ThoughtMarks& marks) {
  const size_t close = text.find("\n" + marks.close);
  return close != std::string_view::npos && !text.substr(0, close).contains(marks.open);
}

}  // namespace

bool EndpointText::add(protocol::RemotePiece piece) {
  static const text::ThoughtMarks kUsualMarks;
  if (splitter_.phase() == text::ThoughtSplitter::Phase::Undecided && piece.finish &&
      closes_unopened_thought(piece.text, kUsualMarks)) {
    splitter_ = text::ThoughtSplitter::within(kUsualMarks);
  }
  const auto [thought, reply] = splitter_.push(piece.text);
  text_.add_thought(piece.reasoning + thought);
  has_reply_ = has_reply_ || !reply.empty();
  if (!has_thought_ && (splitter_.marks() != nullptr || !piece.reasoning.empty())) {
    has_thought_ = true;
    text_.forget_notes();
  }
  // A server does not say which of its tokens were the thought's.
  if (has_thought_) piece.logprobs.clear();
  for (protocol::Prediction& prediction : piece.logprobs) {
    prediction.top.resize(std::min(prediction.top.size(), max_top_));
    text_.note(std::move(prediction));
  }
  finish_ = piece.finish.value_or(finish_);
  if (piece.usage) usage_ = piece.usage;
  return text_.add(reply);
}

}  // namespace paddock::worker
