#include "server/store/feedback/tallies.h"

#include <fmt/format.h>

namespace paddock::store {
namespace {

constexpr std::string_view kTallyColumns =
    "replies, thumbs, retried, edited, thumbs_up, went_on, ended";

RaterTally tally_of(const Reactions& reactions) {
  return {.replies = 1,
          .thumbs = reactions.thumb != Thumb::None,
          .hits = {reactions.is_retried, reactions.edit_index.has_value(),
                   reactions.thumb == Thumb::Up, reactions.went_on, reactions.is_ended}};
}

RaterTally tally_in(std::span<const Value> columns) {
  RaterTally tally{.replies = columns[0].integer(), .thumbs = columns[1].integer()};
  for (size_t rate = 0; rate < kRateCount; ++rate) tally.hits[rate] = columns[2 + rate].integer();
  return tally;
}

void add_to_tally(RaterTally& tally, const RaterTally& more, int sign) {
  tally.replies += sign * more.replies;
  tally.thumbs += sign * more.thumbs;
  for (size_t rate = 0; rate < kRateCount; ++rate) tally.hits[rate] += sign * more.hits[rate];
}

void add_to_sums(RateSums& sums, const RaterTally& tally, int sign) {
  for (size_t rate = 0; rate < kRateCount; ++rate) {
    const bool is_of_thumbs = static_cast<Rate>(rate) == Rate::ThumbsUp;
    sums[rate].add(
        stats::one_cluster(tally.hits[rate], is_of_thumbs ? tally.thumbs : tally.replies), sign);
  }
}

// Returns the tally as it then is.
RaterTally update_tally(Sql& sql, const std::string& submission_id, const std::string& rater,
                        const RaterTally& change) {
  const auto& [retried, edited, thumbs_up, went_on, ended] = change.hits;
  const std::vector<Row> rows = sql.run(
      fmt::format("INSERT INTO feedback_tallies AS tally (submission_id, rater, {0})"
                  " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)"
                  " ON CONFLICT (submission_id, rater) DO UPDATE SET replies = tally.replies + $3,"
                  " thumbs = tally.thumbs + $4, retried = tally.retried + $5,"
                  " edited = tally.edited + $6, thumbs_up = tally.thumbs_up + $7,"
                  " went_on = tally.went_on + $8, ended = tally.ended + $9 RETURNING {0}",
                  kTallyColumns),
      {submission_id, rater, change.replies, change.thumbs, retried, edited, thumbs_up, went_on,
       ended});
  const RaterTally tally = tally_in(rows.front());
  if (tally.replies == 0) {
    sql.run("DELETE FROM feedback_tallies WHERE submission_id = $1 AND rater = $2",
            {submission_id, rater});
  }
  return tally;
}

void update_sums(Sql& sql, const std::string& submission_id, Rate rate,
                 const stats::ClusterSums& change) {
  if (change == stats::ClusterSums()) return;
  sql.run(
      "INSERT INTO feedback_sums AS sums (submission_id, rate, raters, hits, trials, hits_squared,"
      " hits_by_trials, trials_squared) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"
      " ON CONFLICT (submission_id, rate) DO UPDATE SET raters = sums.raters + $3,"
      " hits = sums.hits + $4, trials = sums.trials + $5, hits_squared = sums.hits_squared + $6,"
      " hits_by_trials = sums.hits_by_trials + $7, trials_squared = sums.trials_squared + $8",
      {submission_id, kRateNames.of(rate), change.clusters, change.hits, change.trials,
       change.hits_squared, change.hits_by_trials, change.trials_squared});
}

}  // namespace

void TallyChanges::add(const Completion& completion, const Reactions& reactions) {
  change(completion, reactions, 1);
}

void TallyChanges::remove(const Completion& completion, const Reactions& reactions) {
  change(completion, reactions, -1);
}

void TallyChanges::change(const Completion& completion, const Reactions& reactions, int sign) {
  if (!completion.counts) return;
  const std::string rater =
      completion.user_id.empty() ? completion.conversation_id : "user:" + completion.user_id;
  for (const std::string& id : {completion.submission_id, completion.blend_id}) {
    if (!id.empty()) add_to_tally(by_submission_and_rater_[{id, rater}], tally_of(reactions), sign);
  }
}

void TallyChanges::apply(Sql& sql) const {
  std::map<std::string, RateSums> by_submission;
  for (const auto& [key, difference] : by_submission_and_rater_) {
    if (difference == RaterTally()) continue;
    const auto& [submission_id, rater] = key;
    RaterTally tally = update_tally(sql, submission_id, rater, difference);
    add_to_sums(by_submission[submission_id], tally, 1);
    add_to_tally(tally, difference, -1);
    add_to_sums(by_submission[submission_id], tally, -1);
  }
  for (const auto& [submission_id, sums] : by_submission) {
    for (size_t rate = 0; rate < kRateCount; ++rate) {
      update_sums(sql, submission_id, static_cast<Rate>(rate), sums[rate]);
    }
  }
}

// One statement, so that the sums and the voided tallies are of the same moment.
RateSums find_rate_sums(Sql& sql, std::string_view submission_id) {
  const std::string query = fmt::format(
      "SELECT rate, raters, hits, trials, hits_squared, hits_by_trials, trials_squared, 0"
      " FROM feedback_sums WHERE submission_id = $1"
      " UNION ALL SELECT '', {} FROM feedback_tallies WHERE submission_id = $1"
      " AND rater IN (SELECT 'user:' || user_id FROM voters WHERE is_voided = 1)",
      kTallyColumns);
  RateSums sums;
  for (const Row& row : sql.run(query, {submission_id})) {
    if (const std::optional<Rate> rate = kRateNames.parse(row[0].text())) {
      sums[static_cast<size_t>(*rate)].add({row[1].integer(), row[2].integer(), row[3].integer(),
                                            row[4].integer(), row[5].integer(), row[6].integer()});
    } else {
      add_to_sums(sums, tally_in(std::span(row).subspan(1)), -1);
    }
  }
  return sums;
}

}  // namespace paddock::store
