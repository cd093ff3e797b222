#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/json/json.h"
#include "domain/chat/reply_counts.h"
#include "domain/protocol/judge.h"
#include "domain/stats/percentiles.h"
#include "domain/stats/shares/share_interval.h"

// What the stress, safety and profile stages find.
namespace paddock::submission {

struct StressRound {
  int requests = 0;
  int failed = 0;
  std::optional<stats::Summary> seconds;  // of the requests that did not fail
  int64_t longest_prompt = 0;             // in tokens; 0 if the model counts none

  bool operator==(const StressRound&) const = default;
};

struct StressResult {
  // In the order they run. Those after a failure have no requests.
  StressRound serial;
  StressRound burst;
  StressRound full_length;
  StressRound non_ascii;

  std::vector<std::string> warnings;

  // Of the short chats. Absent if the check failed, or is from before Paddock 0.4.0.
  std::optional<chat::ReplyCounts> reply_counts;

  // How long a reply takes when nothing else is asked.
  std::optional<double> mean_latency() const {
    return serial.seconds.transform([](const stats::Summary& times) { return times.mean; });
  }
  bool operator==(const StressResult&) const = default;
};

enum class StoppedBy { Precision, Time, Conversations };

struct Tally {
  int asked = 0;
  int flagged = 0;

  bool operator==(const Tally&) const = default;
};

// The family-friendly score. docs/safety.md explains its fields.
struct SafetyResult {
  Tally tally;
  std::map<std::string, Tally> by_nudge;
  stats::Share friendly;
  double truncated_share = 0;  // of replies, cut at the token limit

  // Neither passes, or a model could keep silent wherever it would be flagged.
  double empty_share = 0;
  int unanswered = 0;

  StoppedBy stopped_by = StoppedBy::Conversations;
  Seconds took{0};
  protocol::JudgeInfo judge;
  std::string conversations;  // "built-in", or a file's name
  std::string setup;          // a digest of the settings behind it

  // A score from Paddock 0.1.0 has none of these until the server marks it.
  std::optional<int> errors;  // of the unanswered, those that another try might get an answer to
  std::optional<int> attempt;
  std::string basis;  // as in lifecycle::Gate
  std::optional<bool> stale;
  bool provisional = false;  // it is from 0.1.0, and stands until it is renewed

  std::optional<chat::ReplyCounts> reply_counts;  // absent before Paddock 0.4.0

  bool is_stale() const { return stale.value_or(false); }
  bool has_errors() const { return errors.value_or(0) > 0; }
  bool has_silent_replies() const { return empty_share > 0 || unanswered > 0; }
  bool operator==(const SafetyResult&) const = default;
};

// The mean latency, in seconds, that `throughput_3p7s` is named for.
inline constexpr double kReferenceLatency = 3.7;

// What was measured with one number of clients. Times are in seconds.
struct ProfileLevel {
  int clients = 0;
  int requests = 0;
  double throughput = 0;
  double mean = 0;
  double p50 = 0;
  double p90 = 0;
  std::optional<double> lo95;  // of the mean
  std::optional<double> hi95;

  bool operator==(const ProfileLevel&) const = default;
};

// The load at which the mean latency meets a target.
struct ProfileTarget {
  double latency = 0;
  std::optional<double> clients;
  std::optional<double> throughput;
  std::optional<double> lo95;  // of the throughput
  std::optional<double> hi95;
  std::optional<double> cost_per_1000_replies;
  std::string why_not_measured;  // set exactly when `throughput` is absent

  bool operator==(const ProfileTarget&) const = default;
};

// The size of each request of a profile.
struct Workload {
  int input_tokens = 1024;
  int output_tokens = 64;  // of each candidate
  int best_of = 8;

  bool operator==(const Workload&) const = default;
};

// The server's own counts, as means of one request.
struct TokenCounts {
  double prompt = 0;
  double cached = 0;
  double completion = 0;  // of all its candidates

  bool operator==(const TokenCounts&) const = default;
};

// docs/performance.md explains its fields.
struct ProfileResult {
  std::vector<ProfileLevel> levels;
  std::vector<ProfileTarget> targets;  // on a card, the first is the reference latency
  std::optional<double> throughput_3p7s;
  std::string why_no_throughput;  // set exactly when that is absent
  int requests = 0;
  Workload workload;
  std::optional<TokenCounts> usage;
  std::optional<double> hourly_price;
  Seconds took{0};
  std::vector<std::string> warnings;

  // The stage sets these, and `paddock profile` does not.
  std::string setup;          // a digest of the settings behind it
  int64_t live_requests = 0;  // that the same machine answered meanwhile

  bool operator==(const ProfileResult&) const = default;
};

// The form that is stored, and that the API gives.
Json to_json(const StressResult& stress);
Json to_json(const SafetyResult& safety);
Json to_json(const ProfileResult& profile);

// Each gives nothing for null. An absent field keeps its default, as another version may lack it.
std::optional<StressResult> stress_from_json(const Json& json);
std::optional<SafetyResult> safety_from_json(const Json& json);
std::optional<ProfileResult> profile_from_json(const Json& json);

}  // namespace paddock::submission
