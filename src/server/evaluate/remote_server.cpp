#include "server/evaluate/remote_server.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <future>
#include <ranges>

#include "base/enum_names.h"
#include "base/json/json_values.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "domain/protocol/errors.h"
#include "server/evaluate/profile_prompts.h"

namespace paddock::evaluate {
namespace {

using protocol::Dialect;
using protocol::LimitName;
using protocol::OpenAiApi;

constexpr int kFewWords = 8;
constexpr int kMaxModelsShown = 10;

bool is_refusal(const Error& error) {
  return error.kind() == ErrorKind::Invalid || error.kind() == ErrorKind::NotFound;
}

}  // namespace

RemoteServer::RemoteServer(RemoteOptions options)
    : options_(std::move(options)),
      workload_{options_.input_tokens, options_.output_tokens,
                options_.best_of.value_or(submission::Workload().best_of)} {
  if (options_.model.empty()) choose_model();
  choose_route();
  choose_candidates();
  choose_length();
}

std::string_view RemoteServer::route() const {
  return api_ == OpenAiApi::Chat ? "chat/completions" : "completions";
}

std::string_view RemoteServer::candidates_by() const {
  return enum_names<Candidates>("best_of", "n", "requests").of(candidates_);
}

protocol::Usage RemoteServer::send(const std::stop_token& stop) const {
  Json body = body_of(words_, workload_.output_tokens);
  if (candidates_ != Candidates::Requests) {
    body[candidates_by()] = workload_.best_of;
    protocol::Usage usage = complete(body, stop).usage;
    if (counts_first_choice_) usage.completion_tokens *= workload_.best_of;
    return usage;
  }
  std::vector<std::future<Completion>> others;
  for (int i = 1; i < workload_.best_of; ++i) {
    others.push_back(std::async(std::launch::async, [&] { return complete(body, stop); }));
  }
  protocol::Usage usage = complete(body, stop).usage;
  for (std::future<Completion>& other : others) {
    usage.completion_tokens += other.get().usage.completion_tokens;
  }
  return usage;
}

void RemoteServer::choose_model() {
  Json listing;
  try {
    listing = parse_json(fetch(prepare("models")), "its list of models");
  } catch (const Error&) {
    return;  // it may answer to any name; if it is down, the next request says so
  }
  std::vector<std::string> names;
  for (const Json& entry : member(listing, "data")) {
    if (const Json& id = member(entry, "id"); id.is_string()) names.push_back(id);
  }
  if (names.size() > 1) {
    fail(ErrorKind::Invalid, "{} serves {} models; choose one with --model, such as {}",
         displayable_url(options_.url), names.size(),
         fmt::join(names | std::views::take(kMaxModelsShown), ", "));
  }
  if (!names.empty()) options_.model = names.front();
}

void RemoteServer::choose_route() {
  api_ = options_.api.value_or(OpenAiApi::Chat);
  try {
    choose_dialect();
  } catch (const Error& first) {
    if (options_.api || !is_refusal(first)) throw;
    api_ = OpenAiApi::Completions;
    try {
      choose_dialect();
    } catch (const Error&) {
      throw Error(first);
    }
  }
}

void RemoteServer::choose_dialect() {
  dialect_ = Dialect::Extended;
  while (true) {
    try {
      complete(body_of(kFewWords, 1));
      return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Invalid || dialect_ == Dialect::Bare) throw;
      const bool wants_new_name = std::string_view(error.what()).contains("max_completion_tokens");
      if (wants_new_name && limit_name_ == LimitName::MaxTokens) {
        limit_name_ = LimitName::MaxCompletionTokens;
      } else {
        dialect_ = Dialect{std::to_underlying(dialect_) + 1};
      }
    }
  }
}

// Many servers ignore a field that they do not know, so the answer has to show that it worked.
void RemoteServer::choose_candidates() {
  const int wanted = workload_.best_of;
  const auto try_field = [&](const char* name) -> std::optional<Completion> {
    Json body = body_of(kFewWords, 1);
    body[name] = wanted;
    try {
      return complete(body);
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  if (const auto answer = try_field("best_of");
      answer && (wanted == 1 || answer->usage.completion_tokens >= wanted)) {
    candidates_ = Candidates::BestOf;
  } else if (const auto several = wanted > 1 ? try_field("n") : std::nullopt;
             several && several->choices == wanted) {
    candidates_ = Candidates::N;
    counts_first_choice_ = several->usage.completion_tokens == 1;
  } else if (!options_.best_of) {
    workload_.best_of = 1;
    warnings_.push_back(fmt::format(
        "the server gave no {0} candidates for best_of or n, so this is a profile of one; "
        "--best-of {0} sends that many requests for each reply",
        wanted));
  }
}

// Short prompts of two lengths give the cost of the template and of a word, without risking the
// context.
void RemoteServer::choose_length() {
  constexpr int kMoreWords = 64;
  constexpr int kProbes = 4;  // to a small vocabulary, some words cost more than others
  const auto tokens_of = [&](int words) {
    int64_t tokens = 0;
    for (int i = 0; i < kProbes; ++i) tokens += complete(body_of(words, 1)).usage.prompt_tokens;
    return static_cast<double>(tokens) / kProbes;
  };
  words_ = workload_.input_tokens;
  const double few = tokens_of(kFewWords);
  const int more = std::clamp(words_ / 4, kFewWords, kMoreWords);
  const double per_word = (tokens_of(kFewWords + more) - few) / more;
  if (per_word < 0.5) return;  // it counts no tokens, or not these
  words_ = std::max(kFewWords + static_cast<int>(std::floor((words_ - few) / per_word)), 1);
}

Json RemoteServer::body_of(int words, int output_tokens) const {
  protocol::ReplyRequest request{.input = random_words(words),
                                 .params = {.max_output_tokens = output_tokens},
                                 .ignore_eos = true,
                                 .cache_prompt = false};
  if (api_ == OpenAiApi::Chat) {
    request.input =
        chat::Conversation{.messages = {{chat::Role::User, std::get<std::string>(request.input)}}};
  }
  Json body = protocol::remote_body(request, options_.model, dialect_, limit_name_);
  if (dialect_ == Dialect::Extended) body["stop"] = Json::array();  // in place of the server's own
  return body;
}

RemoteServer::Completion RemoteServer::complete(const Json& body,
                                                const std::stop_token& stop) const {
  http::Request request = prepare(route());
  request.method = "POST";
  request.headers.emplace_back("Content-Type", "application/json");
  request.body = dump_json(body);
  request.silence_timeout = std::chrono::minutes(10);
  request.stop = stop;
  const std::string text = fetch(request);
  try {
    return {protocol::parse_remote_piece(text).usage.value_or(protocol::Usage()),
            static_cast<int>(member(parse_json(text, "its answer"), "choices").size())};
  } catch (const Error& error) {
    fail(error.kind(), "{} failed: {}", displayable_url(request.url), error.what());
  }
}

http::Request RemoteServer::prepare(std::string_view route) const {
  http::Request request{.url = protocol::route_url(options_.url, route)};
  if (!options_.key.empty())
    request.headers.emplace_back("Authorization", "Bearer " + options_.key);
  return request;
}

std::string RemoteServer::fetch(const http::Request& request) const {
  http::Response response = http_.send(request);
  if (response.ok()) return std::move(response.body);
  const Error error = protocol::parse_error(response.status, response.body);
  const bool lacks_route = response.status == 405 || response.status == 501;
  const bool lacks_key = response.status == 401 || response.status == 403;
  fail(lacks_route ? ErrorKind::NotFound : error.kind(), "{} answered {}: {}{}",
       displayable_url(request.url), response.status,
       replace_all(error.what(), options_.key, "[key]"),
       lacks_key ? "; name the variable that holds its key with --api-key-env" : "");
}

}  // namespace paddock::evaluate
