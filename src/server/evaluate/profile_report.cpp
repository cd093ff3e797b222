#include "server/evaluate/profile_report.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include "base/json/json_values.h"

namespace paddock::evaluate {
namespace {

constexpr double kTokenTolerance = 0.1;
constexpr double kSecondsInHour = 3600;

int requests_in(const Profile& profile) {
  int requests = 0;
  for (const stats::LoadLevel& level : profile.curve) requests += level.requests;
  return requests;
}

// Means of one request. Absent where the server reports no usage.
struct TokenCounts {
  double prompt = 0;
  double cached = 0;
  double completion = 0;  // of all its candidates
};

std::optional<TokenCounts> token_counts(const Profile& profile) {
  if (profile.usage.prompt_tokens == 0) return std::nullopt;
  const auto mean = [&](int64_t total) {
    return static_cast<double>(total) / requests_in(profile);
  };
  return TokenCounts{mean(profile.usage.prompt_tokens), mean(profile.usage.cached_tokens),
                     mean(profile.usage.completion_tokens)};
}

std::string why_out_of_range(const Profile& profile, double target) {
  if (profile.curve.empty()) return profile.cut_short;
  const bool is_too_slow = profile.curve.front().mean > target;
  const stats::LoadLevel& nearest = is_too_slow ? profile.curve.front() : profile.curve.back();
  return fmt::format("{:g} s is outside the measured range: the {} batch, of {}, took {:.3g} s",
                     target, is_too_slow ? "smallest" : "largest", nearest.clients, nearest.mean);
}

Json describe_level(const stats::LoadLevel& level) {
  return {{"batch_size", level.clients},
          {"throughput", level.throughput()},
          {"latency_mean", level.mean},
          {"latency_p50", level.p50},
          {"latency_p90", level.p90},
          {"latency_lo95", level.margin ? Json(std::max(level.mean - *level.margin, 0.0)) : Json()},
          {"latency_hi95", level.margin ? Json(level.mean + *level.margin) : Json()},
          {"n", level.requests}};
}

Json describe_target(const Profile& profile, double target, std::optional<double> hourly_price) {
  Json json{{"latency", target},      {"batch_size", nullptr}, {"throughput", nullptr},
            {"lo95", nullptr},        {"hi95", nullptr},       {"cost_per_1000_replies", nullptr},
            {"not_measured", nullptr}};
  const std::optional<stats::Capacity> capacity = stats::capacity_at(profile.curve, target);
  if (!capacity) {
    json["not_measured"] = why_out_of_range(profile, target);
    return json;
  }
  json["batch_size"] = capacity->clients;
  json["throughput"] = capacity->throughput;
  if (capacity->margin) {
    json["lo95"] = std::max(capacity->throughput - *capacity->margin, 0.0);
    json["hi95"] = capacity->throughput + *capacity->margin;
  }
  if (hourly_price) {
    json["cost_per_1000_replies"] = 1000 * *hourly_price / (kSecondsInHour * capacity->throughput);
  }
  return json;
}

}  // namespace

std::vector<std::string> warnings_of(const Profile& profile, const Workload& workload) {
  std::vector<std::string> warnings;
  if (!profile.cut_short.empty()) {
    warnings.push_back("the profile was cut short, as " + profile.cut_short);
  }
  const std::optional<TokenCounts> counts = token_counts(profile);
  if (!counts) return warnings;
  if (std::abs(counts->prompt / workload.input_tokens - 1) > kTokenTolerance) {
    warnings.push_back(fmt::format("the profile's prompts had {:.0f} tokens, not {}",
                                   counts->prompt, workload.input_tokens));
  }
  if (counts->cached > kTokenTolerance * counts->prompt) {
    warnings.push_back(
        fmt::format("the server found {:.0f}% of the profile's prompt tokens in its cache",
                    100 * counts->cached / counts->prompt));
  }
  const double written = counts->completion / workload.best_of;
  if (written < (1 - kTokenTolerance) * workload.output_tokens) {
    warnings.push_back(fmt::format(
        "the server counted {:.0f} tokens for each of the profile's candidates, not {}; if it ends "
        "them early, the figures flatter it",
        written, workload.output_tokens));
  }
  return warnings;
}

Json report_of(const Profile& profile, const Workload& workload, const ProfileOptions& options) {
  Json report{{"latencies", Json::array()},
              {"throughput_3p7s", nullptr},
              {"targets", Json::array()},
              {"n", requests_in(profile)},
              {"input_tokens", workload.input_tokens},
              {"output_tokens", workload.output_tokens},
              {"best_of", workload.best_of},
              {"usage", nullptr},
              {"hourly_price", or_null(options.hourly_price)},
              {"seconds", profile.took.count()},
              {"warnings", warnings_of(profile, workload)},
              {"not_measured", Json::object()}};
  for (const stats::LoadLevel& level : profile.curve) {
    report["latencies"].push_back(describe_level(level));
  }
  for (const double target : options.targets) {
    report["targets"].push_back(describe_target(profile, target, options.hourly_price));
  }

  Json& reasons = report["not_measured"];
  if (const auto capacity = stats::capacity_at(profile.curve, kReferenceLatency)) {
    report["throughput_3p7s"] = std::round(capacity->throughput * 100) / 100;
  } else {
    reasons["throughput_3p7s"] = why_out_of_range(profile, kReferenceLatency);
  }
  if (const std::optional<TokenCounts> counts = token_counts(profile)) {
    report["usage"] = {{"prompt_tokens", counts->prompt},
                       {"cached_tokens", counts->cached},
                       {"completion_tokens", counts->completion}};
  } else {
    reasons["usage"] = "the server counted no tokens";
  }
  if (!options.hourly_price) reasons["cost_per_1000_replies"] = "no hourly price was given";
  return report;
}

}  // namespace paddock::evaluate
