#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/enum_names.h"
#include "domain/stats/shares/clustered_share.h"
#include "server/store/feedback/completions.h"

// Running sums over the kept replies that count, so that a card reads a few rows however many
// replies there are. A rater is a user, or a conversation where the app named no user. Each has a
// tally for each submission, and each submission has sums over its raters' tallies.
namespace paddock::store {

// ThumbsUp is a share of the thumbs, and the others are shares of the replies.
enum class Rate { Retried, Edited, ThumbsUp, WentOn, Ended };
inline constexpr auto kRateNames =
    enum_names<Rate>("retried", "edited", "thumbs_up", "went_on", "ended");
inline constexpr size_t kRateCount = kRateNames.names.size();

struct RaterTally {
  int64_t replies = 0;
  int64_t thumbs = 0;
  std::array<int64_t, kRateCount> hits{};  // by Rate

  bool operator==(const RaterTally&) const = default;
};

using RateSums = std::array<stats::ClusterSums, kRateCount>;  // by Rate

// Gathers what replies add to the tallies or take from them. A blend's replies are tallied for the
// blend and for the member that wrote them.
class TallyChanges {
 public:
  void add(const Completion& completion, const Reactions& reactions);
  void remove(const Completion& completion, const Reactions& reactions);

  // Call within a transaction. Others may change the same tallies meanwhile.
  void apply(Sql& sql) const;

 private:
  void change(const Completion& completion, const Reactions& reactions, int sign);

  std::map<std::pair<std::string, std::string>, RaterTally> by_submission_and_rater_;
};

// Without voided voters.
RateSums find_rate_sums(Sql& sql, std::string_view submission_id);

}  // namespace paddock::store
