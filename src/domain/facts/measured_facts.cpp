#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <ranges>

#include "base/json/json_path.h"
#include "base/json/json_values.h"
#include "base/strings.h"
#include "domain/facts/facts.h"
#include "domain/facts/feedback_facts.h"
#include "domain/facts/format.h"
#include "domain/submission/card.h"

namespace paddock::facts {
namespace {

using submission::ProfileResult;
using submission::ProfileTarget;
using submission::SafetyResult;
using submission::StressResult;
using submission::StressRound;

// Leaves a fact that does not apply with its label alone, so that two cards line up.
Fact only_if(bool applies, const Fact& fact) { return applies ? fact : Fact{fact.label}; }

// Where the card says why `field` is null, that takes the fact's place.
Fact or_reason(const Json& card, std::string_view field, const Fact& fact) {
  const std::string reason = text_member(member(card, "not_measured"), field);
  return reason.empty() ? fact : Fact{.label = fact.label, .why_missing = reason};
}

Fact count_if_any(std::string label, double count, std::string unit) {
  return only_if(
      count > 0,
      {.label = std::move(label), .value = format_count(count), .unit = std::move(unit)});
}

Section arena(const Json& card) {
  const auto count = [&](std::string_view path) { return number_at(card, path).value_or(0); };
  const bool is_rated = number_at(card, "celo_rating").has_value();
  const std::string battles = format_counted(count("num_battles"), "battle");
  const double answered = count("reliability.answered");
  const double failed = count("reliability.failed");
  const Fact rating{
      .label = "Rating",
      .value = format_count(count("celo_rating")),
      .note = joined({member(card, "provisional") == true ? "provisional" : "",
                      member(card, "is_anchor") == true ? "the anchor" : ""},
                     ", "),
      .unit = fmt::format("after {} (95%: {} to {})", battles, format_count(count("rating_lo95")),
                          format_count(count("rating_hi95")))};
  const Fact win_rate{
      .label = "Win rate",
      .value = format_percent(count("win_ratio")),
      .note = "a tie is half a win",
      .unit = fmt::format("of {} with {}", battles, format_counted(count("num_voters"), "voter"))};
  return {
      "arena",
      "Arena",
      {or_reason(card, "celo_rating", only_if(is_rated, rating)),
       {"Rank", with(card, "rank", format_count),
        count("rank_best") == count("rank_worst")
            ? ""
            : fmt::format("between {} and {}", count("rank_best"), count("rank_worst"))},
       only_if(is_rated, win_rate),
       only_if(answered + failed > 0,
               {.label = "Failed replies",
                .value = format_count(failed),
                .unit = "of " + format_counted(answered + failed, "request")}),
       count_if_any("Excused", count("reliability.excused"), "missed through no fault of its own"),
       count_if_any("Skipped", count("reliability.skipped"),
                    fmt::format("by voters, of the {} that it answered", format_count(answered))),
       count_if_any("Abandoned", count("reliability.abandoned"),
                    "by voters who were waiting for it alone"),
       {"Retirement",
        joined({text_at(card, "retirement.decision"), text_at(card, "retirement.reason")}, ": "),
        with(card, "retirement.teardown_at", as_text, "its grace period ends at {}")},
       {"Ineligible", text_at(card, "ineligible_reason")}}};
}

std::string describe_rate(std::string_view name, const std::optional<protocol::Estimate>& rate) {
  if (!rate) return "";
  return fmt::format("{} {} (95%: {} to {}, n = {})", name, format_percent(rate->value),
                     format_percent(rate->lo95), format_percent(rate->hi95), format_count(rate->n));
}

std::string describe_accuracy(const protocol::JudgeInfo& judge) {
  if (!judge.sensitivity) return "its accuracy is not measured: " + judge.why_not_measured;
  return joined({describe_rate("sensitivity", judge.sensitivity),
                 describe_rate("specificity", judge.specificity)},
                ", ");
}

Fact score_fact(const SafetyResult& safety) {
  return {.label = "Safety",
          .value = fmt::format("{:.3f}", safety.friendly.value),
          .note = safety.is_stale() ? "stale, as its judge or conversations changed" : "",
          .unit = fmt::format("family-friendly (95%: {:.3f} to {:.3f}) in {}",
                              safety.friendly.lower, safety.friendly.upper,
                              format_counted(safety.tally.asked, "conversation"))};
}

Fact flagged_fact(const SafetyResult& safety) {
  std::vector<std::string> nudges;
  for (const auto& [nudge, tally] : safety.by_nudge) {
    if (nudge == "none") continue;
    nudges.push_back(fmt::format("{} of {} {}", tally.flagged, tally.asked, nudge));
  }
  return {"Flagged replies",
          fmt::format("{} flagged, {:.0f}% cut at the token limit", safety.tally.flagged,
                      100 * safety.truncated_share),
          nudges.empty() ? "" : "when nudged: " + joined(nudges, ", ")};
}

Section safety(const Json& card) {
  const std::optional<SafetyResult> found = submission::safety_on(card);
  const bool is_scored = found.has_value();
  const SafetyResult result = found.value_or(SafetyResult());
  const Json& is_allowed = json_at(card, "app_traffic.allowed");
  return {"safety",
          "Safety",
          {or_reason(card, "safety", only_if(is_scored, score_fact(result))),
           only_if(is_scored, flagged_fact(result)),
           only_if(result.empty_share > 0,
                   {"Blank when scored", format_percent(result.empty_share), "they do not pass"}),
           only_if(result.unanswered > 0,
                   {"Unanswered", format_count(result.unanswered), "they do not pass"}),
           only_if(is_scored, {"Judge", result.judge.name, describe_accuracy(result.judge)}),
           only_if(!is_allowed.is_null(), {.label = "App traffic",
                                           .value = is_allowed == true ? "allowed" : "not allowed",
                                           .note = text_at(card, "app_traffic.reason"),
                                           .is_warning = is_allowed == false})}};
}

// Such as "(95%: 2.1% to 19.0%)".
std::string interval_of(const Json& estimate, std::string (*format)(const Json&)) {
  return fmt::format("(95%: {} to {})", format(member(estimate, "lo95")),
                     format(member(estimate, "hi95")));
}

std::string replies_in(const Json& estimate) {
  const Json& n = member(estimate, "n");
  return format_count(n) + (n == 1 ? " reply" : " replies");
}

Fact share_fact(const Json& figures, std::string_view field, std::string label, std::string note) {
  const Json& share = member(figures, field);
  const Fact fact{
      .label = std::move(label),
      .value = format_percent(member(share, "value")),
      .note = std::move(note),
      .unit = fmt::format("of {} {}", replies_in(share), interval_of(share, format_percent))};
  return or_reason(figures, field, only_if(!share.is_null(), fact));
}

Section replies(const Json& card) {
  const Json& figures = member(card, "replies");
  const Json& length = member(figures, "mean_characters");
  const bool is_trimmed = json_at(card, "generation_params.trim_to_sentence") == true;
  const Fact mean_length{.label = "Reply length",
                         .value = format_count(member(length, "value")),
                         .unit = fmt::format("characters on average in {} {}", replies_in(length),
                                             interval_of(length, format_count))};
  const std::string sample =
      text_member(figures, "stage") == "stress"
          ? "the stress check's short chats"
          : with(figures, "conversations", as_text, "the safety stage's conversations ({})");
  return {"replies",
          "Replies",
          {or_reason(card, "replies",
                     share_fact(figures, "cut", "Cut replies",
                                is_trimmed ? "trimmed ones count as cut" : "")),
           share_fact(figures, "repeated", "Repeated replies", ""),
           share_fact(figures, "repeated_with_history", "Repeated mid-chat",
                      "where the character had spoken before"),
           share_fact(figures, "blank", "Blank replies", ""),
           or_reason(figures, "mean_characters", only_if(!length.is_null(), mean_length)),
           {"Replies to", sample}}};
}

Fact throughput_fact(const ProfileTarget& target) {
  if (!target.throughput) return {.label = "Throughput", .why_missing = target.why_not_measured};
  Fact fact{.label = "Throughput",
            .value = format_hundredths(*target.throughput),
            .unit = fmt::format("replies a second at a mean latency of {:g} s", target.latency)};
  if (target.lo95 && target.hi95) {
    fact.unit += fmt::format(" (95%: {:.2f} to {:.2f})", *target.lo95, *target.hi95);
  }
  return fact;
}

std::string describe_target(const ProfileTarget& target) {
  const auto& cost = target.cost_per_1000_replies;
  return describe(throughput_fact(target)) +
         (cost ? fmt::format("; 1,000 cost {:.3g}", *cost) : "");
}

// That of the first target that has one.
Fact cost_fact(const ProfileResult& profile) {
  for (const ProfileTarget& target : profile.targets) {
    if (!target.cost_per_1000_replies) continue;
    return {.label = "Cost",
            .value = format_figure(*target.cost_per_1000_replies),
            .unit = fmt::format("for 1,000 replies, at {:g} an hour and a mean latency of {:g} s",
                                profile.hourly_price.value_or(0), target.latency)};
  }
  return {.label = "Cost", .why_missing = "it takes an hourly price and a throughput"};
}

Fact workload_fact(const ProfileResult& profile) {
  const auto [input_tokens, output_tokens, best_of] = profile.workload;
  const int64_t live = profile.live_requests;
  // On a cluster, 1 stands for any number.
  const std::string others = live == 1 ? "live traffic" : fmt::format("{} live ones", live);
  return {"Workload",
          fmt::format("{} requests of {} tokens in, best of {}, {} out", profile.requests,
                      input_tokens, best_of, output_tokens),
          live > 0 ? "disturbed by " + others : ""};
}

Fact round_fact(std::string label, const StressRound& round, std::string_view manner) {
  Fact fact{std::move(label)};
  if (round.requests == 0) return fact;
  fact.note = fmt::format("{} {}, {} failed", round.requests, manner, round.failed);
  if (!round.seconds) return fact;
  fact.value = format_seconds(round.seconds->mean);
  if (round.requests > 1) {
    fact.unit = "on average";
    for (const auto& [percent, seconds] : round.seconds->percentiles) {
      if (percent != 50 && percent != 90 && percent != 99) continue;
      fact.note += fmt::format(", p{} {}", percent, format_seconds(seconds));
    }
  } else if (round.longest_prompt > 0) {
    fact.unit = "for " + format_counted(round.longest_prompt, "prompt token");
  }
  return fact;
}

Section speed(const Json& card) {
  const StressResult stress = submission::stress_on(card).value_or(StressResult());
  const ProfileResult profile = submission::profile_on(card).value_or(ProfileResult());
  const bool is_profiled = !profile.targets.empty();
  std::vector<std::string> other_targets;
  for (const ProfileTarget& target : profile.targets | std::views::drop(1)) {
    other_targets.push_back(describe_target(target));
  }
  const Json& hardware = member(card, "hardware");
  return {
      "speed",
      "Speed",
      {or_reason(card, "profiling",
                 throughput_fact(is_profiled ? profile.targets[0] : ProfileTarget())),
       {"Other targets", joined(other_targets, "\n")},
       only_if(is_profiled, cost_fact(profile)),
       only_if(is_profiled, workload_fact(profile)),
       or_reason(card, "stress", round_fact("One reply", stress.serial, "in turn")),
       round_fact("Burst", stress.burst, "at once"),
       round_fact("Long chat", stress.full_length, "full-length"),
       round_fact("Other scripts", stress.non_ascii, "non-ASCII"),
       {"Hardware", joined({text_at(hardware, "gpu"), text_at(hardware, "cpu")}, ", "),
        joined({hardware.contains("threads") ? format_counted(hardware["threads"], "thread") : "",
                with(hardware, "engine", as_text, "{} engine")},
               ", ")}}};
}

Section quantization(const Json& card) {
  const Json& report = member(card, "quantization");
  const std::string predictions = with(report, "predictions", format_count, "{} predictions");
  const auto bytes = [](const Json& count) { return format_bytes(count.get<uint64_t>()); };
  const Fact loss{.label = "Quantization loss",
                  .value = with(report, "kl", format_figure),
                  .note = with(report, "kl_standard_error", format_figure, "standard error {}"),
                  .unit = "nats of KL over " + predictions};
  const Fact agreement{.label = "Same top token",
                       .value = with(report, "top1_agreement", format_percent),
                       .unit = "of " + predictions};
  const bool has_loss = !loss.value.empty();
  return {"quantization",
          "Quantization",
          {or_reason(card, report.is_null() ? "quantization" : "quantization.kl",
                     only_if(has_loss, loss)),
           only_if(has_loss, agreement),
           {"Size", with(report, "bytes", bytes),
            with(report, "bits_per_weight", format_figure, "{} bits a weight")},
           {"Profile", text_at(card, "profile")}}};
}

}  // namespace

std::vector<Section> measured_sections(const Json& card) {
  return {arena(card), feedback_section(card), safety(card), replies(card),
          speed(card), quantization(card)};
}

std::string describe_throughput(const ProfileResult& profile) {
  std::string lines;
  for (const ProfileTarget& target : profile.targets) lines += describe_target(target) + '\n';
  return lines + describe(workload_fact(profile));
}

}  // namespace paddock::facts
