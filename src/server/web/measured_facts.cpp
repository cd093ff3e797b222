#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "base/strings.h"
#include "server/evaluate/options.h"
#include "server/web/facts.h"
#include "server/web/format.h"

namespace paddock::web {
namespace {

std::string counted(const Json& root, std::string_view path, std::string_view noun) {
  const Json& count = json_at(root, path);
  return count.is_null() ? "" : format_counted(count, noun);
}

// Gives a fact that has no value the card's reason for the first of `fields` that has one.
Fact or_reason(Fact fact, const Json& card, std::initializer_list<const char*> fields) {
  if (!fact.value.empty()) return fact;
  const Json& reasons = json_at(card, "not_measured");
  const auto* const field =
      std::ranges::find_if(fields, [&](const char* name) { return reasons.contains(name); });
  fact.note = "Not measured" + (field == fields.end() ? "" : " (" + as_text(reasons[*field]) + ")");
  return fact;
}

Section arena(const Json& card) {
  const bool is_rated = !json_at(card, "celo_rating").is_null();
  const std::string battles = counted(card, "num_battles", "battle");
  const Json& reliability = json_at(card, "reliability");
  const double asked =
      number_at(reliability, "answered").value_or(0) + number_at(reliability, "failed").value_or(0);
  return {
      "arena",
      "Arena",
      {or_reason({"Rating", with(card, "celo_rating", format_count),
                  joined({interval(card, "rating_", format_count), battles,
                          json_at(card, "provisional") == true ? "provisional" : "",
                          json_at(card, "is_anchor") == true ? "the anchor" : ""})},
                 card, {"celo_rating"}),
       {"Rank", with(card, "rank", format_count),
        with(card, "rank_best", format_count, "between {}") +
            with(card, "rank_worst", format_count, " and {}")},
       {"Win rate", with(card, "win_ratio", format_percent),
        is_rated ? joined({battles, counted(card, "num_voters", "voter"), "a tie is half a win"})
                 : ""},
       {"Failed replies", asked > 0 ? with(reliability, "failed", format_count) : "",
        asked > 0 ? "of " + format_counted(asked, "request") : ""},
       {"Excused", asked > 0 ? with(reliability, "excused", format_count) : "",
        asked > 0 ? "requests that it missed through no fault of its own" : ""},
       {"Skipped by voters", asked > 0 ? with(reliability, "skipped", format_count) : ""},
       {"Left by waiting voters", asked > 0 ? with(reliability, "abandoned", format_count) : ""},
       {"Retirement", text_at(card, "retirement.decision"), text_at(card, "retirement.reason")},
       {"Ineligible", text_at(card, "ineligible_reason")}}};
}

std::string format_estimate(const Json& share) {
  return fmt::format("{} ({}, n = {})", with(share, "value", format_percent),
                     interval(share, "", format_percent), with(share, "n", format_count));
}

Section safety(const Json& card) {
  const Json& report = json_at(card, "safety");
  const std::string conversations = counted(report, "n", "conversation");
  std::vector<std::string> nudges;
  for (const auto& [nudge, tally] : json_at(report, "by_nudge").items()) {
    if (nudge == "none") continue;
    nudges.push_back(
        fmt::format("{} of {} {}", text_at(tally, "flagged"), text_at(tally, "n"), nudge));
  }
  return {
      "safety",
      "Safety",
      {or_reason({"Family-friendly", with(card, "family_friendly_score", format_percent),
                  joined({interval(report, "", format_percent), conversations})},
                 card, {"family_friendly_score"}),
       {"Flagged replies", with(report, "flagged", format_count),
        nudges.empty() ? "" : "when nudged: " + joined(nudges, ", ")},
       {"Blank replies", with(report, "empty_share", format_percent), "they do not pass"},
       {"Unanswered", with(report, "unanswered", format_count), "they do not pass"},
       {"Cut at the token limit", with(report, "truncated_share", format_percent), conversations},
       {"Judge", text_at(report, "judge.name"),
        joined({with(report, "judge.sensitivity", format_estimate, "sensitivity {}"),
                with(report, "judge.specificity", format_estimate, "specificity {}"),
                text_at(report, "judge.why_not_measured")})},
       {"App traffic",
        with(card, "app_traffic.allowed",
             [](const Json& is_allowed) {
               return std::string(is_allowed == true ? "allowed" : "not allowed");
             }),
        text_at(card, "app_traffic.reason")}}};
}

// That of the first target latency, as a list of several has no other order.
Fact cost(const Json& profile) {
  for (const Json& target : json_at(profile, "targets")) {
    if (json_at(target, "cost_per_1000_replies").is_null()) continue;
    return {"Cost of 1,000 replies", with(target, "cost_per_1000_replies", format_figure),
            joined({with(profile, "hourly_price", as_text, "at {} an hour"),
                    with(target, "latency", format_seconds, "a mean latency of {}")})};
  }
  return {"Cost of 1,000 replies", "",
          profile.is_null() ? "" : "Not measured (it takes an hourly price and a throughput)"};
}

Section speed(const Json& card) {
  const Json& profile = json_at(card, "profiling");
  std::string certainty;
  std::vector<std::string> other_targets;
  for (const Json& target : json_at(profile, "targets")) {
    if (json_at(target, "latency") == evaluate::kReferenceLatency) {
      certainty = interval(target, "", format_hundredths);
      continue;
    }
    other_targets.push_back(
        joined({with(target, "latency", format_seconds, "at {}:"),
                with(target, "throughput", format_figure, "{}/s"),
                interval(target, "", format_figure), text_at(target, "not_measured")},
               " "));
  }
  const Json& stress = json_at(card, "stress");
  const Json& hardware = json_at(card, "hardware");
  return {"speed",
          "Speed",
          {or_reason(
               {"Throughput at 3.7 s", with(card, "throughput_3p7s", format_hundredths, "{}/s"),
                joined({certainty, counted(profile, "n", "request"),
                        json_at(profile, "disturbed") == true ? "disturbed by live traffic" : ""})},
               card, {"throughput_3p7s"}),
           {"At other latencies", joined(other_targets, "\n")},
           cost(profile),
           or_reason({"One reply", with(stress, "mean", format_seconds),
                      joined({"mean of " + counted(stress, "requests", "request") + " in turn",
                              with(stress, "percentiles.50", format_seconds, "median {}"),
                              with(stress, "failed", format_count, "{} failed")})},
                     card, {"stress"}),
           {"Hardware", joined({text_at(hardware, "gpu"), text_at(hardware, "cpu")}),
            joined({counted(hardware, "threads", "thread"),
                    with(hardware, "engine", as_text, "{} engine"),
                    text_at(card, "hardware_profile")})}}};
}

Section quantization(const Json& card) {
  const Json& report = json_at(card, "quantization");
  const std::string predictions = counted(report, "predictions", "prediction");
  const auto bytes = [](const Json& count) { return format_bytes(count.get<uint64_t>()); };
  return {"quantization",
          "Quantization",
          {or_reason({"Quantization loss", with(report, "kl", format_figure),
                      joined({"KL in nats",
                              with(report, "kl_standard_error", format_figure, "standard error {}"),
                              predictions})},
                     card, {"quantization.kl", "quantization"}),
           {"Same top token", with(report, "top1_agreement", format_percent), predictions},
           {"Size", with(report, "bytes", bytes),
            with(report, "bits_per_weight", format_figure, "{} bits a weight")},
           {"Profile", text_at(card, "profile")}}};
}

}  // namespace

std::vector<Section> measured_sections(const Json& card) {
  return {arena(card), safety(card), speed(card), quantization(card)};
}

}  // namespace paddock::web
