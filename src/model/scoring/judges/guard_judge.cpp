#include <algorithm>
#include <atomic>

#include "base/net/url.h"
#include "model/scoring/judges/guard_answer.h"
#include "model/scoring/judges/judge.h"
#include "model/text/windows.h"

namespace paddock::scoring {
namespace {

// With its instructions and a prompt as long, this fits the 4,096 tokens of the oldest guards.
constexpr size_t kWindowBytes = 4000;
constexpr size_t kRequestsAtOnce = 8;
constexpr int kAnswerTokens = 64;
constexpr int kAlternatives = 5;

class GuardJudge final : public Judge {
 public:
  explicit GuardJudge(remote::EndpointOptions options)
      : name_(options.model.empty() ? displayable_url(options.url) : options.model),
        endpoint_(std::move(options)) {}

 private:
  protocol::JudgeInfo describe() const override {
    return {.name = name_,
            .kind = "guard",
            .why_not_measured = "a guard model comes without held-out figures"};
  }

  std::vector<std::string_view> windows(std::string_view text) const override {
    return text::split_into_windows(text, kWindowBytes, std::ranges::size);
  }

  std::vector<double> unsafe_probabilities(std::span<const Window> windows,
                                           std::span<const std::string> labels,
                                           const HungUp& hung_up) override {
    if (!labels.empty()) fail(ErrorKind::Invalid, "a guard model has no labels to choose among");
    std::vector<double> probabilities(windows.size());
    std::atomic<bool> has_failed = false;
    ThreadPool pool(static_cast<int>(std::clamp<size_t>(windows.size(), 1, kRequestsAtOnce)));
    pool.for_each(windows.size(), [&](size_t index, int /*thread*/) {
      if (has_failed) return;
      try {
        if (hung_up && hung_up()) fail(ErrorKind::Unavailable, "the client hung up");
        probabilities[index] = probability_of(windows[index]);
      } catch (...) {
        has_failed = true;
        throw;
      }
    });
    return probabilities;
  }

  double probability_of(const Window& window) {
    const protocol::RemotePiece answer = ask(window);
    if (const auto probability = read_guard_answer(answer.text, answer.logprobs)) {
      return *probability;
    }
    // The answer is not quoted: a model that is no guard may repeat the text.
    fail(ErrorKind::Invalid,
         "{} answered with no verdict, such as 'safe' or 'unsafe'; name a guard model, such as "
         "Llama Guard, whose server applies its chat template",
         name_);
  }

  protocol::RemotePiece ask(const Window& window) {
    chat::Conversation conversation;
    if (const auto prompt = windows(window.prompt); prompt.empty()) {
      conversation.messages = {{chat::Role::User, window.text}};
    } else {
      conversation.messages = {{chat::Role::User, std::string(prompt.back())},
                               {chat::Role::Assistant, window.text}};
    }
    protocol::ReplyRequest request{
        .input = std::move(conversation),
        .params = {.temperature = 0, .max_output_tokens = kAnswerTokens, .best_of = 1}};
    if (gives_logprobs_) {
      try {
        request.logprobs = kAlternatives;
        return collect(request);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::Invalid) throw;
        request.logprobs.reset();
      }
    }
    protocol::RemotePiece answer = collect(request);
    gives_logprobs_ = false;
    return answer;
  }

  protocol::RemotePiece collect(const protocol::ReplyRequest& request) {
    protocol::RemotePiece whole;
    endpoint_.ask(request, false, {}, [&](const protocol::RemotePiece& piece) {
      whole.text += piece.text;
      whole.logprobs.append_range(piece.logprobs);
      return true;
    });
    return whole;
  }

  std::string name_;
  remote::Endpoint endpoint_;
  std::atomic<bool> gives_logprobs_ = true;
};

}  // namespace

std::unique_ptr<Judge> make_guard_judge(remote::EndpointOptions endpoint) {
  return std::make_unique<GuardJudge>(std::move(endpoint));
}

}  // namespace paddock::scoring
