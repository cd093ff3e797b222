#include "worker/generation/candidate_text.h"

namespace paddock::worker {
namespace {

bool is_chat(const protocol::ReplyRequest& request) {
  return std::holds_alternative<chat::Conversation>(request.input);
}

}  // namespace

std::vector<std::string> stopping_words(const protocol::ReplyRequest& request,
                                        const chat::Formatter& resolved) {
  const auto& given = request.params.stopping_words;
  std::vector<std::string> words;
  if (is_chat(request) && (!given || request.keeps_default_stops)) {
    words = chat::default_stopping_words(resolved);
  }
  if (given) words.append_range(*given);
  return words;
}

CandidateText::CandidateText(const Task& task, Channel& channel, int index,
                             std::span<const std::string> stopping_words)
    : task_(task), channel_(channel), index_(index), stops_(stopping_words) {}

void CandidateText::note(protocol::Prediction prediction) {
  ++tokens_;
  logprob_sum_ += prediction.chosen.logprob;
  if (task_.request.logprobs) candidate_.logprobs.push_back(std::move(prediction));
}

bool CandidateText::add(std::string_view bytes) {
  release(stops_.push(bytes));
  return !stops_.stopped();
}

protocol::Candidate CandidateText::end(protocol::Finish finish) {
  std::string rest = stops_.finish();
  release(std::move(rest), !stops_.stopped());
  candidate_.logprobs.resize(predictions_released_);
  candidate_.finish = stops_.stopped() ? protocol::Finish::Stop : finish;
  if (task_.score_by_logprob && tokens_ > 0) {
    candidate_.score = logprob_sum_ / static_cast<double>(tokens_);
  }
  return std::move(candidate_);
}

void CandidateText::release(std::string text, bool is_whole) {
  // The space after "Bot:" belongs to the template. Left in, it would pile up in the history.
  if (candidate_.text.empty() && is_chat(task_.request)) text.erase(0, text.find_first_not_of(' '));
  candidate_.text += text;

  // A prediction spells out its token, so it waits for its text and is cut with it.
  const size_t first = predictions_released_;
  for (const protocol::Prediction& prediction : std::span(candidate_.logprobs).subspan(first)) {
    const size_t end = predicted_bytes_ + prediction.chosen.bytes.size();
    if (end > stops_.text().size() && !is_whole) break;
    predicted_bytes_ = end;
    ++predictions_released_;
  }
  const auto unsent = std::span(candidate_.logprobs).subspan(first, predictions_released_ - first);
  if (!task_.request.stream || (text.empty() && unsent.empty())) return;
  channel_.send(protocol::Delta{index_, std::move(text), {unsent.begin(), unsent.end()}});
}

}  // namespace paddock::worker
