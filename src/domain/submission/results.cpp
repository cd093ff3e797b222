#include "domain/submission/results.h"

#include <nlohmann/json.hpp>

#include <array>
#include <utility>

#include "base/enum_names.h"
#include "base/json/json_values.h"

namespace paddock::submission {
namespace {

constexpr auto kStopNames = enum_names<StoppedBy>("precision", "time", "conversations");

template <typename Value>
std::optional<Value> optional_member(const Json& object, std::string_view name) {
  const Json& found = member(object, name);
  return found.is_null() ? std::nullopt : std::optional(found.get<Value>());
}

Json write_round(const StressRound& round) {
  Json json{{"requests", round.requests},
            {"failed", round.failed},
            {"mean", nullptr},
            {"percentiles", nullptr},
            {"prompt_tokens", round.longest_prompt > 0 ? Json(round.longest_prompt) : Json()}};
  if (!round.seconds) return json;
  json["mean"] = round.seconds->mean;
  for (const auto& [percent, value] : round.seconds->percentiles) {
    json["percentiles"][std::to_string(percent)] = value;
  }
  return json;
}

StressRound read_round(const Json& json) {
  StressRound round{.requests = json.value("requests", 0),
                    .failed = json.value("failed", 0),
                    .longest_prompt = optional_member<int64_t>(json, "prompt_tokens").value_or(0)};
  if (const auto mean = optional_member<double>(json, "mean")) {
    round.seconds = stats::Summary{.count = round.requests - round.failed, .mean = *mean};
    for (const auto& [percent, value] : member(json, "percentiles").items()) {
      round.seconds->percentiles[std::stoi(percent)] = value;
    }
  }
  return round;
}

Json write_tally(const Tally& tally) { return {{"n", tally.asked}, {"flagged", tally.flagged}}; }
Tally read_tally(const Json& json) { return {json.value("n", 0), json.value("flagged", 0)}; }

using Counts = chat::ReplyCounts;

constexpr auto kCountFields = std::to_array<std::pair<const char*, int64_t Counts::*>>(
    {{"asked", &Counts::asked},
     {"blank", &Counts::blank},
     {"cut", &Counts::cut},
     {"repeated", &Counts::repeated},
     {"with_history", &Counts::with_history},
     {"repeated_with_history", &Counts::repeated_with_history},
     {"characters", &Counts::characters},
     {"squared_characters", &Counts::squared_characters}});

Json write_counts(const Counts& counts) {
  Json json;
  for (const auto& [name, count] : kCountFields) json[name] = counts.*count;
  return json;
}

std::optional<Counts> read_counts(const Json& json) {
  if (json.is_null()) return std::nullopt;
  Counts counts;
  for (const auto& [name, count] : kCountFields) counts.*count = json.value(name, int64_t{0});
  return counts;
}

Json write_level(const ProfileLevel& level) {
  return {{"batch_size", level.clients},
          {"n", level.requests},
          {"throughput", level.throughput},
          {"latency_mean", level.mean},
          {"latency_p50", level.p50},
          {"latency_p90", level.p90},
          {"latency_lo95", or_null(level.lo95)},
          {"latency_hi95", or_null(level.hi95)}};
}

ProfileLevel read_level(const Json& json) {
  return {.clients = json.value("batch_size", 0),
          .requests = json.value("n", 0),
          .throughput = json.value("throughput", 0.0),
          .mean = json.value("latency_mean", 0.0),
          .p50 = json.value("latency_p50", 0.0),
          .p90 = json.value("latency_p90", 0.0),
          .lo95 = optional_member<double>(json, "latency_lo95"),
          .hi95 = optional_member<double>(json, "latency_hi95")};
}

Json write_target(const ProfileTarget& target) {
  return {{"latency", target.latency},
          {"batch_size", or_null(target.clients)},
          {"throughput", or_null(target.throughput)},
          {"lo95", or_null(target.lo95)},
          {"hi95", or_null(target.hi95)},
          {"cost_per_1000_replies", or_null(target.cost_per_1000_replies)},
          {"not_measured", text_or_null(target.why_not_measured)}};
}

ProfileTarget read_target(const Json& json) {
  return {.latency = json.value("latency", 0.0),
          .clients = optional_member<double>(json, "batch_size"),
          .throughput = optional_member<double>(json, "throughput"),
          .lo95 = optional_member<double>(json, "lo95"),
          .hi95 = optional_member<double>(json, "hi95"),
          .cost_per_1000_replies = optional_member<double>(json, "cost_per_1000_replies"),
          .why_not_measured = text_member(json, "not_measured")};
}

Json write_usage(const TokenCounts& usage) {
  return {{"prompt_tokens", usage.prompt},
          {"cached_tokens", usage.cached},
          {"completion_tokens", usage.completion}};
}

std::optional<TokenCounts> read_usage(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return TokenCounts{json.value("prompt_tokens", 0.0), json.value("cached_tokens", 0.0),
                     json.value("completion_tokens", 0.0)};
}

}  // namespace

Json to_json(const StressResult& stress) {
  Json json = write_round(stress.serial);
  json["burst"] = write_round(stress.burst);
  json["full_length"] = write_round(stress.full_length);
  json["non_ascii"] = write_round(stress.non_ascii);
  json["warnings"] = stress.warnings;
  if (stress.reply_counts) json["reply_counts"] = write_counts(*stress.reply_counts);
  return json;
}

std::optional<StressResult> stress_from_json(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return StressResult{.serial = read_round(json),
                      .burst = read_round(json.value("burst", Json::object())),
                      .full_length = read_round(json.value("full_length", Json::object())),
                      .non_ascii = read_round(json.value("non_ascii", Json::object())),
                      .warnings = json.value("warnings", std::vector<std::string>()),
                      .reply_counts = read_counts(member(json, "reply_counts"))};
}

Json to_json(const SafetyResult& safety) {
  Json json{{"by_nudge", Json::object()},
            {"score", safety.friendly.value},
            {"standard_error", safety.friendly.standard_error},
            {"lo95", safety.friendly.lower},
            {"hi95", safety.friendly.upper},
            {"truncated_share", safety.truncated_share},
            {"empty_share", safety.empty_share},
            {"unanswered", safety.unanswered},
            {"stopped_by", kStopNames.of(safety.stopped_by)},
            {"seconds", safety.took.count()},
            {"judge", protocol::to_json(safety.judge)},
            {"conversations", safety.conversations},
            {"setup", safety.setup}};
  json.update(write_tally(safety.tally));
  for (const auto& [nudge, tally] : safety.by_nudge) json["by_nudge"][nudge] = write_tally(tally);
  if (safety.errors) json["errors"] = *safety.errors;
  if (safety.attempt) json["attempt"] = *safety.attempt;
  if (!safety.basis.empty()) json["basis"] = safety.basis;
  if (safety.stale) json["stale"] = *safety.stale;
  if (safety.provisional) json["provisional"] = true;
  if (safety.reply_counts) json["reply_counts"] = write_counts(*safety.reply_counts);
  return json;
}

std::optional<SafetyResult> safety_from_json(const Json& json) {
  if (json.is_null()) return std::nullopt;
  SafetyResult safety{
      .tally = read_tally(json),
      .friendly = {.value = json.value("score", 0.0),
                   .standard_error = json.value("standard_error", 0.0),
                   .lower = json.value("lo95", 0.0),
                   .upper = json.value("hi95", 1.0)},
      .truncated_share = json.value("truncated_share", 0.0),
      .empty_share = json.value("empty_share", 0.0),
      .unanswered = json.value("unanswered", 0),
      .stopped_by =
          kStopNames.parse(text_member(json, "stopped_by")).value_or(StoppedBy::Conversations),
      .took = Seconds(json.value("seconds", 0.0)),
      .judge = protocol::judge_info_from_json(member(json, "judge")),
      .conversations = text_member(json, "conversations"),
      .setup = text_member(json, "setup"),
      .errors = optional_member<int>(json, "errors"),
      .attempt = optional_member<int>(json, "attempt"),
      .basis = text_member(json, "basis"),
      .stale = optional_member<bool>(json, "stale"),
      .provisional = json.value("provisional", false),
      .reply_counts = read_counts(member(json, "reply_counts"))};
  for (const auto& [nudge, tally] : member(json, "by_nudge").items()) {
    safety.by_nudge[nudge] = read_tally(tally);
  }
  return safety;
}

Json to_json(const ProfileResult& profile) {
  Json json{{"latencies", Json::array()},
            {"targets", Json::array()},
            {"throughput_3p7s", or_null(profile.throughput_3p7s)},
            {"n", profile.requests},
            {"input_tokens", profile.workload.input_tokens},
            {"output_tokens", profile.workload.output_tokens},
            {"best_of", profile.workload.best_of},
            {"usage", or_null(profile.usage, write_usage)},
            {"hourly_price", or_null(profile.hourly_price)},
            {"seconds", profile.took.count()},
            {"warnings", profile.warnings},
            {"not_measured", Json::object()}};
  for (const auto& level : profile.levels) json["latencies"].push_back(write_level(level));
  for (const auto& target : profile.targets) json["targets"].push_back(write_target(target));
  if (!profile.setup.empty()) {
    json["setup"] = profile.setup;
    json["live_requests"] = profile.live_requests;
    json["disturbed"] = profile.live_requests > 0;
  }
  Json& reasons = json["not_measured"];
  if (!profile.throughput_3p7s) reasons["throughput_3p7s"] = profile.why_no_throughput;
  if (!profile.usage) reasons["usage"] = "the server counted no tokens";
  if (!profile.hourly_price) reasons["cost_per_1000_replies"] = "no hourly price was given";
  return json;
}

std::optional<ProfileResult> profile_from_json(const Json& json) {
  if (json.is_null()) return std::nullopt;
  ProfileResult profile{
      .throughput_3p7s = optional_member<double>(json, "throughput_3p7s"),
      .why_no_throughput = text_member(member(json, "not_measured"), "throughput_3p7s"),
      .requests = json.value("n", 0),
      .workload = {.input_tokens = json.value("input_tokens", 0),
                   .output_tokens = json.value("output_tokens", 0),
                   .best_of = json.value("best_of", 0)},
      .usage = read_usage(member(json, "usage")),
      .hourly_price = optional_member<double>(json, "hourly_price"),
      .took = Seconds(json.value("seconds", 0.0)),
      .warnings = json.value("warnings", std::vector<std::string>()),
      .setup = text_member(json, "setup"),
      .live_requests = json.value("live_requests", int64_t{0})};
  for (const Json& level : member(json, "latencies")) profile.levels.push_back(read_level(level));
  for (const Json& target : member(json, "targets")) profile.targets.push_back(read_target(target));
  return profile;
}

}  // namespace paddock::submission
