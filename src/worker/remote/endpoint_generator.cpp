#include "worker/remote/endpoint_generator.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <thread>

#include "base/clock.h"
#include "model/text/prompt/remote_prompt.h"
#include "worker/remote/endpoint_text.h"
#include "worker/scheduling/sampler.h"

namespace paddock::worker {
namespace {

using Kind = chat::Formatter::Kind;
using protocol::ReplyRequest;

constexpr int kMaxCallsAtOnce = 8;  // for one request

// Beyond each request's first, for tenants to share: the server takes calls as they come.
constexpr size_t kMaxExtraCalls = 256;

// For a server that reports no usage.
int64_t estimate_tokens(std::string_view text) { return (std::ssize(text) + 3) / 4; }

// Many servers pass over a field that they do not know.
void require_json(const protocol::Candidate& candidate) {
  if (candidate.finish == protocol::Finish::Length || Json::accept(candidate.text)) return;
  fail(ErrorKind::Invalid, "the endpoint does not honour response_format: its reply is not JSON");
}

// Some servers keep only 31 bits.
int64_t seed_of(int64_t seed, int candidate) {
  return static_cast<int64_t>(random_source(seed, candidate)() >> 33U);
}

}  // namespace

class EndpointGenerator::Calls final : public Generation {
 public:
  Calls(remote::Endpoint& endpoint, protocol::FairLimit& extra_calls, Task task,
        std::vector<Form> forms)
      : endpoint_(endpoint),
        task_(std::move(task)),
        forms_(std::move(forms)),
        channel_(task_.hung_up),
        unfinished_(task_.request.params.best_of) {
    reply_.candidates.resize(unfinished_);
    const int threads = std::min(unfinished_, kMaxCallsAtOnce);
    threads_.emplace_back([this] { work(); });
    while (std::ssize(threads_) < threads) {
      auto place = extra_calls.try_take(task_.request.tenant);
      if (!place) break;
      threads_.emplace_back([this, held = std::move(place)] { work(); });
    }
  }

  ~Calls() override { stop_.request_stop(); }

  protocol::ReplyEvent next() override { return channel_.receive(); }

 private:
  void work() try {
    for (int index = 0; (index = started_++) < task_.request.params.best_of;) write(index);
  } catch (const std::exception&) {
    channel_.send_failure(std::current_exception());
    stop_.request_stop();
  }

  void write(int index) {
    for (const Form& form : forms_) {
      try {
        write(index, form);
        if (&form != &forms_.front()) *forms_.front().route = Support::Missing;
        *form.route = Support::Present;
        return;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::NotFound) throw;
        if (&form == &forms_.back()) throw Error(ErrorKind::Invalid, error.what());
      }
    }
  }

  void write(int index, const Form& form) {
    ReplyRequest request = form.request;
    if (request.seed) request.seed = seed_of(*request.seed, index);
    chat::GenerationParams& params = request.params;
    CandidateText candidate_text(task_, channel_, index, *params.stopping_words);

    // A server has one limit for the thought and the reply together.
    const int with_thought =
        std::min(params.max_output_tokens + params.max_reasoning_tokens, chat::kMaxTokens);
    if (form.splitter.marks() != nullptr || request.prompt_options.wants_thinking()) {
      params.max_output_tokens = with_thought;
    }
    std::optional<EndpointText> answer = ask(request, form, candidate_text);
    // A model with no switch thinks unasked.
    if (answer->was_cut_in_thought() && params.max_output_tokens < with_thought) {
      params.max_output_tokens = with_thought;
      count_abandoned(answer->usage());
      candidate_text.add_thought("\n\n");
      answer.emplace(ask(request, form, candidate_text));
    }
    protocol::Candidate candidate = candidate_text.end(answer->finish());
    if (request.json_schema) require_json(candidate);
    deliver(index, std::move(candidate), answer->usage(), form);
  }

  EndpointText ask(const ReplyRequest& request, const Form& form, CandidateText& candidate_text) {
    EndpointText answer(candidate_text, form.splitter, request.logprobs.value_or(0));
    endpoint_.ask(request, task_.score_by_logprob, stop_.get_token(),
                  [&](protocol::RemotePiece piece) {
                    std::call_once(first_piece_, [&] { first_token_ = stopwatch_.elapsed(); });
                    return answer.add(std::move(piece));
                  });
    answer.flush();
    return answer;
  }

  void count_abandoned(const std::optional<protocol::Usage>& usage) {
    const std::lock_guard lock(mutex_);
    if (usage) reply_.usage.completion_tokens += usage->completion_tokens;
  }

  void deliver(int index, protocol::Candidate candidate, std::optional<protocol::Usage> usage,
               const Form& form) {
    if (!usage) usage = {estimate_tokens(form.model_input), 0, estimate_tokens(candidate.text)};
    const std::lock_guard lock(mutex_);
    reply_.candidates[index] = std::move(candidate);
    reply_.usage.completion_tokens += usage->completion_tokens;
    if (index == 0) {
      reply_.usage.prompt_tokens = usage->prompt_tokens;
      reply_.usage.cached_tokens = usage->cached_tokens;
    }
    if (--unfinished_ > 0) return;
    reply_.model_input = form.model_input;
    reply_.timings.first_token = first_token_.count();
    channel_.send(std::move(reply_));
  }

  remote::Endpoint& endpoint_;
  Task task_;
  std::vector<Form> forms_;
  Channel channel_;
  Stopwatch stopwatch_;
  std::stop_source stop_;
  std::atomic<int> started_ = 0;
  std::once_flag first_piece_;
  Seconds first_token_{};

  std::mutex mutex_;
  int unfinished_;
  protocol::Reply reply_;
  std::vector<std::jthread> threads_;
};

EndpointGenerator::EndpointGenerator(remote::EndpointOptions options, const Prompter* prompter)
    : endpoint_(std::move(options)), prompter_(prompter), extra_calls_(kMaxExtraCalls) {}

std::unique_ptr<Generation> EndpointGenerator::start(Task task) {
  if (task.request.scores_prompt) {
    fail(ErrorKind::Invalid,
         "echo with logprobs does not work through an endpoint; call that server itself");
  }
  static const text::Thinking kUnknownModel;
  const text::Thinking& thinking = prompter_ != nullptr ? prompter_->thinking() : kUnknownModel;
  std::vector<Form> forms = forms_to_try(task.request);
  for (Form& form : forms) {
    form.splitter =
        splitter_for(task.request, thinking, form.route == &chat_route_ ? "" : form.model_input);
  }
  return std::make_unique<Calls>(endpoint_, extra_calls_, std::move(task), std::move(forms));
}

std::vector<EndpointGenerator::Form> EndpointGenerator::forms_to_try(const ReplyRequest& request) {
  if (!std::holds_alternative<chat::Conversation>(request.input)) return {completion_form(request)};

  const Kind kind = request.formatter.kind;
  const bool has_template = prompter_ != nullptr && prompter_->builder().has_chat_template();
  if (kind == Kind::Model && !has_template) return {chat_form(request)};

  const bool is_base_model = prompter_ != nullptr && !has_template;
  const bool prefers_chat = kind != Kind::Templates && !is_base_model;
  const Support preferred = prefers_chat ? chat_route_ : completions_route_;
  const auto form = [&](bool chat) { return chat ? chat_form(request) : completion_form(request); };
  std::vector<Form> forms;
  if (preferred != Support::Missing) forms.push_back(form(prefers_chat));
  if (preferred != Support::Present) forms.push_back(form(!prefers_chat));
  return forms;
}

EndpointGenerator::Form EndpointGenerator::chat_form(ReplyRequest request) {
  request.params.stopping_words = stopping_words(request, chat::resolve(request.formatter, true));
  auto& conversation = std::get<chat::Conversation>(request.input);
  conversation.messages =
      text::fit_messages(conversation, request.formatter, request.params.max_input_tokens,
                         prompter_ != nullptr ? &prompter_->tokenizer() : nullptr);
  std::string transcript;
  for (const chat::Message& message : conversation.messages) {
    transcript += fmt::format("{}: {}\n", to_string(message.role), message.text);
  }
  return {std::move(request), std::move(transcript), &chat_route_};
}

EndpointGenerator::Form EndpointGenerator::completion_form(ReplyRequest request) {
  const auto* conversation = std::get_if<chat::Conversation>(&request.input);
  std::string model_input;
  if (prompter_ != nullptr) {
    request.params.stopping_words = stopping_words(request, prompter_->formatter(request));
    text::Prompt prompt = prompter_->prompt(request);
    model_input = std::move(prompt.text);
    // Every server takes text, but would read a control token in it that a user had typed.
    if (prompter_->tokenizer().encode_prompt(model_input) == prompt.tokens) {
      request.input = model_input;
    } else {
      request.input = std::move(prompt.tokens);
    }
    return {std::move(request), std::move(model_input), &completions_route_};
  }

  if (conversation != nullptr) request.formatter = chat::resolve(request.formatter, false);
  request.params.stopping_words = stopping_words(request, request.formatter);
  if (conversation != nullptr) {
    request.input = text::approximate_prompt(
        *conversation, request.formatter, request.params.max_input_tokens, request.prompt_options);
  }
  if (const auto* text = std::get_if<std::string>(&request.input)) model_input = *text;
  return {std::move(request), std::move(model_input), &completions_route_};
}

}  // namespace paddock::worker
