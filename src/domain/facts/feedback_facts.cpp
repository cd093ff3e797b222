#include "domain/facts/feedback_facts.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "domain/facts/format.h"

namespace paddock::facts {
namespace {

Fact feedback_rate(const Json& card, std::string label, const std::string& name,
                   std::string_view trials) {
  const Json& rate = member(member(card, "feedback"), name);
  if (rate.is_null()) {
    return {.label = std::move(label),
            .why_missing = text_member(member(card, "not_measured"), "feedback." + name)};
  }
  return {.label = std::move(label),
          .value = format_percent(member(rate, "value")),
          .unit = fmt::format("of {} {} by {} (95%: {} to {})", format_count(member(rate, "n")),
                              trials, format_counted(member(rate, "users"), "user"),
                              format_percent(member(rate, "lo95")),
                              format_percent(member(rate, "hi95")))};
}

}  // namespace

Section feedback_section(const Json& card) {
  const auto noun = [&](std::string_view name, std::string_view one, std::string_view many) {
    return member(member(member(card, "feedback"), name), "n") == 1 ? one : many;
  };
  const std::string_view replies = noun("retried", "reply", "replies");
  Section section{
      "feedback",
      "Feedback",
      {feedback_rate(card, "Retried", "retried", replies),
       feedback_rate(card, "Edited", "edited", replies),
       feedback_rate(card, "Thumbs up", "thumbs_up", noun("thumbs_up", "thumb", "thumbs")),
       feedback_rate(card, "Went on", "went_on", replies),
       feedback_rate(card, "Ended", "ended", replies)}};
  section.facts.front().why_missing = text_member(member(card, "not_measured"), "feedback");
  return section;
}

}  // namespace paddock::facts
