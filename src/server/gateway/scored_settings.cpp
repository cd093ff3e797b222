#include "server/gateway/scored_settings.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "domain/chat/fields.h"

namespace paddock::gateway {
namespace {

using protocol::ReplyRequest;

void refuse_unscored(const ReplyRequest& request, const ReplyRequest& scored) {
  const auto refuse_if = [](bool is_asked, std::string_view what, std::string_view way_out) {
    if (!is_asked) return;
    fail(ErrorKind::Invalid,
         "this server has a safety gate, and the model was not scored with {}; {}", what, way_out);
  };
  constexpr std::string_view kLeaveOut = "leave that out";
  constexpr std::string_view kResubmit = "leave that out, or resubmit the model with it";
  refuse_if(!std::holds_alternative<chat::Conversation>(request.input), "a raw prompt",
            "send a chat");
  refuse_if(request.formatter != scored.formatter, "another formatter", kResubmit);
  refuse_if(request.reward_formatter != scored.reward_formatter, "another reward_formatter",
            kResubmit);
  refuse_if(!request.logit_bias.empty(), "a logit_bias", kLeaveOut);
  refuse_if(request.json_schema.has_value(), "a response_format", kLeaveOut);
  refuse_if(request.prompt_options.continues_last_turn, "continue_final_message", kLeaveOut);
  refuse_if(request.ignore_eos, "ignore_eos", kLeaveOut);
  refuse_if(request.n > 1 && scored.params.best_of > 1,
            "n above 1, which gives candidates that its ranking turns down",
            "send a request for each reply");
}

void add_stopping_words(ReplyRequest& request, const chat::GenerationParams& scored) {
  if (request.params.stopping_words == scored.stopping_words) return;
  std::vector<std::string> words = scored.stopping_words.value_or(std::vector<std::string>());
  for (std::string& word : request.params.stopping_words.value_or(std::vector<std::string>())) {
    if (!std::ranges::contains(words, word)) words.push_back(std::move(word));
  }
  request.params.stopping_words = std::move(words);
  request.keeps_default_stops = !scored.stopping_words;
}

}  // namespace

std::vector<std::string_view> keep_as_scored(ReplyRequest& request, const ReplyRequest& scored) {
  refuse_unscored(request, scored);
  add_stopping_words(request, scored.params);

  // Starting from the scored ones keeps a parameter that is added later from slipping through.
  chat::GenerationParams kept = scored.params;
  kept.stopping_words = request.params.stopping_words;
  kept.max_output_tokens = std::min(kept.max_output_tokens, request.params.max_output_tokens);
  kept.trim_to_sentence |= request.params.trim_to_sentence;
  kept.best_of = std::max(kept.best_of, request.n);

  std::vector<std::string_view> overruled;
  for (const chat::ParamField& field : chat::param_fields()) {
    if (field.value_in(request.params) != field.value_in(kept)) overruled.push_back(field.name);
  }
  if (std::exchange(request.prompt_options, scored.prompt_options) != scored.prompt_options) {
    overruled.emplace_back("chat_template_kwargs");
  }
  request.includes_reasoning = false;  // no judge has read it
  // Clients are told of best_of last.
  std::ranges::stable_partition(overruled, [](std::string_view name) { return name != "best_of"; });
  request.params = std::move(kept);
  return overruled;
}

void drop_unscored_candidates(protocol::Reply& reply, int wanted) {
  if (std::ssize(reply.candidates) > wanted) reply.candidates.resize(wanted);
}

}  // namespace paddock::gateway
