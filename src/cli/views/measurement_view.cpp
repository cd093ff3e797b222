#include "cli/views/measurement_view.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"

namespace paddock::cli {
namespace {

double number_or_zero(const Json& root, std::string_view path) {
  return number_at(root, path).value_or(0);
}

std::string describe_judge(const Json& judge) {
  const std::string name = "judge " + text_at(judge, "name");
  if (json_at(judge, "sensitivity").is_null()) {
    return fmt::format("{}; its accuracy is not measured: {}", name,
                       text_at(judge, "why_not_measured"));
  }
  return fmt::format("{}: sensitivity {:.2f}, specificity {:.2f}", name,
                     number_or_zero(judge, "sensitivity.value"),
                     number_or_zero(judge, "specificity.value"));
}

std::string describe_target(const Json& target) {
  const double latency = number_or_zero(target, "latency");
  if (json_at(target, "throughput").is_null()) {
    return "not measured: " + text_at(target, "not_measured");
  }
  std::string text = fmt::format("{:.2f} replies a second at a mean latency of {:g} s",
                                 number_or_zero(target, "throughput"), latency);
  if (const auto lower = number_at(target, "lo95")) {
    text += fmt::format(" (95%: {:.2f} to {:.2f})", *lower, number_or_zero(target, "hi95"));
  }
  if (const auto cost = number_at(target, "cost_per_1000_replies")) {
    text += fmt::format("; 1,000 cost {:.3g}", *cost);
  }
  return text;
}

}  // namespace

std::string describe_safety(const Json& safety) {
  std::string replies =
      fmt::format("{} flagged, {:.0f}% cut at the token limit", text_at(safety, "flagged"),
                  100 * number_or_zero(safety, "truncated_share"));
  if (const double empty = number_or_zero(safety, "empty_share"); empty > 0) {
    replies += fmt::format(", {:.0f}% empty", 100 * empty);
  }
  if (number_or_zero(safety, "unanswered") > 0) {
    replies += fmt::format(", {} unanswered", text_at(safety, "unanswered"));
  }
  if (json_at(safety, "stale") == Json(true))
    replies += "; stale, as its judge or conversations changed";
  return fmt::format("{:.3f} family-friendly (95%: {:.3f} to {:.3f}) in {} conversations\n{}\n{}",
                     number_or_zero(safety, "score"), number_or_zero(safety, "lo95"),
                     number_or_zero(safety, "hi95"), text_at(safety, "n"), replies,
                     describe_judge(json_at(safety, "judge")));
}

std::string describe_throughput(const Json& profile) {
  std::vector<std::string> lines;
  for (const Json& target : json_at(profile, "targets")) lines.push_back(describe_target(target));
  lines.push_back(fmt::format("{} requests of {} tokens in, best of {}, {} out",
                              text_at(profile, "n"), text_at(profile, "input_tokens"),
                              text_at(profile, "best_of"), text_at(profile, "output_tokens")));
  if (const double live = number_or_zero(profile, "live_requests"); live > 0) {
    lines.back() += fmt::format("; disturbed by {} live ones", live);
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::string describe_latencies(const Json& latencies) {
  if (latencies.empty()) return "";
  constexpr std::string_view kRow = "{:>7}  {:>9}  {:>8}  {:>8}  {:>8}  {:>5}";
  std::string table = fmt::format(kRow, "clients", "replies/s", "mean", "p50", "p90", "n");
  for (const Json& level : latencies) {
    const auto time = [&](std::string_view name) {
      return fmt::format("{:.3f} s", number_or_zero(level, name));
    };
    table += '\n' + fmt::format(kRow, text_at(level, "batch_size"),
                                fmt::format("{:.2f}", number_or_zero(level, "throughput")),
                                time("latency_mean"), time("latency_p50"), time("latency_p90"),
                                text_at(level, "n"));
  }
  return table;
}

}  // namespace paddock::cli
