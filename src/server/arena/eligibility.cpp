#include "server/arena/eligibility.h"

#include "domain/submission/card.h"
#include "server/store/models/submissions.h"

namespace paddock::arena {
namespace {

std::optional<std::string> broken_by_model(const EligibilityRules& rules,
                                           const submission::Record& model) {
  const chat::GenerationParams& params = model.spec.params;
  if (rules.output_tokens && params.max_output_tokens != *rules.output_tokens) {
    return fmt::format("max_output_tokens!={}", *rules.output_tokens);
  }
  if (rules.max_input_tokens && params.max_input_tokens > *rules.max_input_tokens) {
    return fmt::format("max_input_tokens>{}", *rules.max_input_tokens);
  }
  if (rules.max_best_of && params.best_of > *rules.max_best_of) {
    return fmt::format("best_of>{}", *rules.max_best_of);
  }
  const auto& manifest = model.outcome.manifest;
  if (rules.max_model_size && manifest && manifest->model.parameters > *rules.max_model_size) {
    return "model_size>" + submission::format_model_size(*rules.max_model_size);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> broken_rule(store::Sql& sql, const EligibilityRules& rules,
                                       const submission::Record& record) {
  if (record.spec.kind != submission::Kind::Blend) return broken_by_model(rules, record);
  for (const submission::BlendMember& member : record.spec.members) {
    const std::optional<submission::Record> model =
        store::find_submission(sql, member.submission_id);
    if (const auto rule = model ? broken_by_model(rules, *model) : std::nullopt) {
      return fmt::format("{} in its member {}", *rule, member.submission_id);
    }
  }
  return std::nullopt;
}

std::string eligibility_warning(std::string_view broken_rule) {
  return fmt::format(
      "this server keeps it out of ranked battles, as {}; it can be chatted with, but gets no "
      "rating",
      broken_rule);
}

}  // namespace paddock::arena
