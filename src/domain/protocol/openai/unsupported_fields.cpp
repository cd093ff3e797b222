#include "domain/protocol/openai/unsupported_fields.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace paddock::protocol {
namespace {

struct Unsupported {
  std::string_view name;
  std::string_view neutral_values;  // as JSON, less the brackets around them
  std::string_view way_out = "leave it out";
};

constexpr std::string_view kNoTools = "Paddock calls no tools, so send auto or none";
constexpr std::string_view kUseSchema = "use response_format";
constexpr std::string_view kUseBias = "use logit_bias";
constexpr std::string_view kUseDry = "use dry_multiplier";

constexpr auto kUnsupported = std::to_array<Unsupported>({
    // OpenAI
    {"audio", ""},
    {"function_call", R"("auto", "none")", kNoTools},
    {"modalities", R"(["text"])"},
    {"moderation", ""},
    {"suffix", R"("")"},
    {"tool_choice", R"("auto", "none")", kNoTools},
    {"verbosity", R"("medium")", "use max_tokens"},
    {"web_search_options", ""},

    // vLLM
    {"allowed_token_ids", "[]", kUseBias},
    {"bad_words", "[]", kUseBias},
    {"chat_template", "", "give the submission a formatter"},
    {"documents", "[]", "put them in chat_template_kwargs"},
    {"guided_choice", "[]", kUseSchema},
    {"guided_grammar", R"("")", kUseSchema},
    {"guided_regex", R"("")", kUseSchema},
    {"guided_whitespace_pattern", ""},
    {"include_stop_str_in_output", "false"},
    {"length_penalty", "1"},
    {"logits_processors", "[]"},
    {"logprob_token_ids", "[]"},
    {"min_tokens", "0"},
    {"prompt_embeds", ""},
    {"prompt_logprobs", "", "use echo with logprobs"},
    {"repetition_detection", "", kUseDry},
    {"return_prompt_text", "false"},
    {"return_token_ids", "false"},
    {"return_token_offsets", "false"},
    {"return_tokens_as_token_ids", "false"},
    {"skip_special_tokens", "true"},
    {"stop_token_ids", "[]", "spell the tokens in stop"},
    {"structural_tag", ""},
    {"truncate_prompt_tokens", ""},
    {"truncation_side", ""},
    {"use_beam_search", "false", "use best_of"},
    {"vllm_xargs", "{}"},
    {"watermarking", "false"},

    // llama-server
    {"adaptive_target", "-1"},
    {"dynatemp_range", "0"},
    {"grammar", R"("")", kUseSchema},
    {"lora", "[]", "submit the adapter"},
    {"min_keep", "0, 1"},
    {"mirostat", "0"},
    {"n_cmpl", "1", "use n"},
    {"n_discard", "0"},
    {"n_indent", "0"},
    {"n_keep", "0"},
    {"n_probs", "0", "use logprobs"},
    {"post_sampling_probs", "false"},
    {"reasoning_budget_message", R"("")"},
    {"reasoning_format", R"("auto", "deepseek")"},
    {"response_fields", "[]"},
    {"return_tokens", "false"},
    {"samplers", "", "their order is fixed, so leave it out"},
    {"t_max_predict_ms", "0, -1", "use max_tokens"},
    {"top_n_sigma", "0, -1"},
    {"typical_p", "1"},

    // What role-play clients have from other servers
    {"ban_eos_token", "false", "use ignore_eos"},
    {"banned_strings", "[]"},
    {"dry_range", "0", "use dry_penalty_last_n"},
    {"dynamic_temperature", "false"},
    {"epsilon_cutoff", "0"},
    {"eta_cutoff", "0"},
    {"mirostat_mode", "0"},
    {"no_repeat_ngram_size", "0", kUseDry},
    {"smoothing_factor", "0"},
    {"tfs", "1"},
    {"tfs_z", "1"},
    {"top_a", "0"},
});

// These only say how far back a penalty looks.
constexpr std::string_view kNoWindow = "the penalties have no window, so leave it out";
constexpr Unsupported kRepeatLastN{"repeat_last_n", "-1", kNoWindow};
constexpr Unsupported kPenaltyRange{"repetition_penalty_range", "0", kNoWindow};

void refuse_unless_neutral(FieldReader& fields, const Unsupported& field) {
  const Json* given = fields.find(field.name);
  if (given == nullptr) return;
  const auto neutral = Json::parse(fmt::format("[{}]", field.neutral_values)).get<Json::array_t>();
  // Where -1 is off, so is any number below 0.
  const bool is_negative = given->is_number() && *given < 0;
  if (std::ranges::contains(neutral, is_negative ? Json(-1) : *given)) return;
  fields.complain(field.name, fmt::format("is not supported; {}", field.way_out));
}

}  // namespace

void refuse_unsupported(FieldReader& fields, const chat::GenerationParams& params) {
  for (const Unsupported& field : kUnsupported) refuse_unless_neutral(fields, field);
  if (params.repetition_penalty == 1 && params.presence_penalty == 0 &&
      params.frequency_penalty == 0) {
    return;
  }
  // SillyTavern sends one setting under both names, and to it 0 means no window.
  const bool has_range = fields.find(kPenaltyRange.name) != nullptr;
  refuse_unless_neutral(fields, has_range ? kPenaltyRange : kRepeatLastN);
}

}  // namespace paddock::protocol
