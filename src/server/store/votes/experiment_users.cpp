#include "server/store/votes/experiment_users.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/crypto/hash.h"
#include "server/store/rows.h"

namespace paddock::store {
namespace {

constexpr std::string_view kStrangerPrefix = "forgotten-by-paddock-";

// An app may well build an event's id from the user's, so that goes too. False for no such user.
bool make_stranger(Sql& sql, std::string_view experiment_id, std::string_view user_id) {
  constexpr size_t kIdBytes = 16;
  const std::string stranger = std::string(kStrangerPrefix) + random_hex(kIdBytes);
  for (const std::string& event_id :
       sql.texts("SELECT id FROM experiment_events WHERE experiment_id = $1 AND user_id = $2",
                 {experiment_id, user_id})) {
    sql.run(
        "UPDATE experiment_events SET id = $3, user_id = $4 WHERE experiment_id = $1 AND id = $2",
        {experiment_id, event_id, random_hex(kIdBytes), stranger});
  }
  return sql.finds(
      "UPDATE experiment_users SET user_id = $3 WHERE experiment_id = $1 AND user_id = $2"
      " RETURNING arm",
      {experiment_id, user_id, stranger});
}

ServiceRecord read_service(const Row& row) {
  return {kServiceNames.parse(row[2].text()).value(), row[3].integer(), row[4].integer()};
}

}  // namespace

double ServiceRecord::failed_share() const {
  return static_cast<double>(failures) / static_cast<double>(std::max<int64_t>(requests - 1, 1));
}

void ArmUsers::add(const ServiceRecord& each, int64_t users) {
  assigned += users;
  if (each.last == Service::Waiting) {
    waiting += users;
    return;
  }
  if (each.last == Service::Error) errors += users;
  if (each.last == Service::Blank) blank += users;
  if (each.last == Service::Slow) slow += users;
  requests += each.requests * users;
  failed_requests += each.failures * users;
  failure_rates.add(static_cast<double>(each.failures) / std::max<int64_t>(each.requests, 1),
                    users);
}

void ArmTotals::add(const ServiceRecord& each, int64_t count) {
  users.add(each, count);
  if (each.last == Service::Answered) answered[each.failed_share()] += count;
}

void ValueRange::include(double value) {
  min = std::min(min, value);
  max = std::max(max, value);
}

std::optional<Service> find_service(Sql& sql, std::string_view experiment_id,
                                    std::string_view user_id) {
  return read_first(
      sql.run("SELECT service FROM experiment_users WHERE experiment_id = $1 AND user_id = $2",
              {experiment_id, user_id}),
      [](const Row& row) { return kServiceNames.parse(row[0].text()).value(); });
}

void add_experiment_user(Sql& sql, std::string_view experiment_id, std::string_view user_id,
                         int arm, Service service) {
  sql.run(
      "INSERT INTO experiment_users (experiment_id, user_id, arm, service) VALUES ($1, $2, $3, $4)"
      " ON CONFLICT DO NOTHING",
      {experiment_id, user_id, arm, kServiceNames.of(service)});
}

void add_requests(Sql& sql, std::string_view experiment_id, std::string_view user_id,
                  Service service, int64_t requests) {
  sql.run(
      fmt::format("UPDATE experiment_users SET service = $3, requests = requests + $4,"
                  " failures = failures + $5 WHERE experiment_id = $1 AND user_id = $2{}"
                  " AND EXISTS (SELECT 1 FROM experiments WHERE id = $1 AND status = 'running')",
                  requests == 0 ? " AND service = 'waiting'" : ""),
      {experiment_id, user_id, kServiceNames.of(service), requests, is_failure(service) ? 1 : 0});
}

int64_t forget_experiment_user(Sql& sql, std::string_view user_id) {
  int64_t experiments = 0;
  for (const std::string& experiment_id : experiment_ids(sql)) {
    experiments += make_stranger(sql, experiment_id, user_id) ? 1 : 0;
  }
  return experiments;
}

std::vector<std::string> experiments_to_anonymize(Sql& sql, Time cutoff) {
  return sql.texts(
      "SELECT id FROM experiments WHERE ended_at < $1 AND is_anonymous = 0 ORDER BY place",
      {cutoff});
}

void anonymize_some_users(Sql& sql, std::string_view experiment_id, int max) {
  const std::vector<std::string> users = sql.texts(
      "SELECT user_id FROM experiment_users WHERE experiment_id = $1 AND user_id NOT LIKE $2"
      " LIMIT $3",
      {experiment_id, fmt::format("{}%", kStrangerPrefix), max});
  for (const std::string& user_id : users) make_stranger(sql, experiment_id, user_id);
  if (std::ssize(users) < max) {
    sql.run("UPDATE experiments SET is_anonymous = 1 WHERE id = $1", {experiment_id});
  }
}

bool insert_event(Sql& sql, std::string_view experiment_id, const UserEvent& event) {
  return sql.finds(
      "INSERT INTO experiment_events (experiment_id, id, user_id, name, amount)"
      " VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING RETURNING id",
      {experiment_id, event.id, event.user_id, event.name, event.value});
}

std::optional<UserEvent> find_event(Sql& sql, std::string_view experiment_id, std::string_view id) {
  const std::vector<Row> rows = sql.run(
      "SELECT user_id, name, amount FROM experiment_events WHERE experiment_id = $1 AND id = $2",
      {experiment_id, id});
  if (rows.empty()) return std::nullopt;
  return UserEvent{std::string(id), rows[0][0].text(), rows[0][1].text(), rows[0][2].real()};
}

// One statement, so that users and events are of the same moment. Users' rows have no name.
ExperimentTotals add_up_events(Sql& sql, const Experiment& experiment) {
  ExperimentTotals totals{.arms = std::vector<ArmTotals>(experiment.arms.size())};
  for (const Row& row : sql.run(
           "SELECT name, arm, service, requests, failures, COUNT(*), SUM(mean), SUM(mean * mean),"
           " SUM(total), SUM(total * total), COUNT(CASE WHEN most > 0 THEN 1 END), MIN(mean),"
           " MAX(mean), MIN(total), MAX(total)"
           " FROM (SELECT user_id, name, AVG(amount) AS mean, SUM(amount) AS total,"
           "  MAX(amount) AS most FROM experiment_events WHERE experiment_id = $1"
           "  GROUP BY user_id, name) AS per_user"
           " CROSS JOIN experiment_users AS users"
           " WHERE users.experiment_id = $1 AND users.user_id = per_user.user_id"
           " GROUP BY name, arm, service, requests, failures"
           " UNION ALL SELECT NULL, arm, service, requests, failures, COUNT(*),"
           " 0, 0, 0, 0, 0, 0, 0, 0, 0 FROM experiment_users WHERE experiment_id = $1"
           " GROUP BY arm, service, requests, failures ORDER BY 3, 4, 5",
           {experiment.id})) {
    const int64_t arm = row[1].integer();
    const ServiceRecord each = read_service(row);
    const int64_t users = row[5].integer();
    if (row[0].is_null()) {
      totals.arms.at(arm).add(each, users);
      continue;
    }
    MetricTotals& metric = totals.events[row[0].text()];
    metric.arms.resize(experiment.arms.size());
    for (const int column : {11, 12}) metric.means.include(row[column].real());
    for (const int column : {13, 14}) metric.sums.include(row[column].real());
    if (is_failure(each.last)) metric.arms.at(arm).failed_users += users;
    if (each.last != Service::Answered) continue;
    EventTotals& events = metric.arms.at(arm).answered[each.failed_share()];
    events.means += {users, row[6].real(), row[7].real()};
    events.sums += {users, row[8].real(), row[9].real()};
    events.positive += row[10].integer();
  }
  return totals;
}

void add_look(Sql& sql, std::string_view experiment_id, const Look& look) {
  const Value step =
      sql.run("SELECT COUNT(*) FROM experiment_looks WHERE experiment_id = $1 AND arm = 0",
              {experiment_id})[0][0];
  for (int arm = 0; arm < std::ssize(look.arms); ++arm) {
    const auto& [users, values, worst, counted_failures] = look.arms[arm];
    sql.run(
        "INSERT INTO experiment_looks (experiment_id, step, arm, taken_at, users, measured, total,"
        " squares, waiting, errors, blank, slow, worst, counted_failures, requests,"
        " failed_requests, rate_total, rate_squares)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)",
        {experiment_id, step, arm, look.time, users.assigned, values.count, values.sum,
         values.sum_of_squares, users.waiting, users.errors, users.blank, users.slow, worst,
         counted_failures, users.requests, users.failed_requests, users.failure_rates.sum,
         users.failure_rates.sum_of_squares});
  }
}

std::vector<Look> last_looks(Sql& sql, const Experiment& experiment, int max) {
  const std::vector<Row> rows = sql.run(
      "SELECT arm, taken_at, users, measured, total, squares, waiting, errors, blank, slow, worst,"
      " counted_failures, requests, failed_requests, users - waiting, rate_total, rate_squares"
      " FROM experiment_looks WHERE experiment_id = $1 ORDER BY step DESC, arm DESC LIMIT $2",
      {experiment.id, int64_t{max} * std::ssize(experiment.arms)});
  std::vector<Look> looks;
  for (const Row& row : std::views::reverse(rows)) {
    if (row[0].integer() == 0) looks.push_back({row[1].time()});
    const ArmUsers users{.assigned = row[2].integer(),
                         .waiting = row[6].integer(),
                         .errors = row[7].integer(),
                         .blank = row[8].integer(),
                         .slow = row[9].integer(),
                         .requests = row[12].integer(),
                         .failed_requests = row[13].integer(),
                         .failure_rates = {row[14].integer(), row[15].real(), row[16].real()}};
    looks.back().arms.push_back({.users = users,
                                 .values = {row[3].integer(), row[4].real(), row[5].real()},
                                 .worst = row[10].real(),
                                 .counted_failures = row[11].integer()});
  }
  return looks;
}

}  // namespace paddock::store
