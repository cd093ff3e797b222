#include "store/experiment_users.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/hash.h"
#include "store/rows.h"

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

}  // namespace

void ArmUsers::add(Service service, int64_t count) {
  assigned += count;
  if (service == Service::Waiting) waiting += count;
  if (service == Service::Error) errors += count;
  if (service == Service::Blank) blank += count;
  if (service == Service::Slow) slow += count;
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

void update_service(Sql& sql, std::string_view experiment_id, std::string_view user_id,
                    Service service) {
  sql.run(
      "UPDATE experiment_users SET service = $3 WHERE experiment_id = $1 AND user_id = $2"
      " AND service IN ('waiting', 'answered')"
      " AND EXISTS (SELECT 1 FROM experiments WHERE id = $1 AND status = 'running')",
      {experiment_id, user_id, kServiceNames.of(service)});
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

void anonymize_some_users(Sql& sql, std::string_view experiment_id, int most) {
  const std::vector<std::string> users = sql.texts(
      "SELECT user_id FROM experiment_users WHERE experiment_id = $1 AND user_id NOT LIKE $2"
      " LIMIT $3",
      {experiment_id, fmt::format("{}%", kStrangerPrefix), most});
  for (const std::string& user_id : users) make_stranger(sql, experiment_id, user_id);
  if (std::ssize(users) < most) {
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
  ExperimentTotals totals{.users = std::vector<ArmUsers>(experiment.arms.size())};
  for (const Row& row :
       sql.run("SELECT name, arm, service, COUNT(*), SUM(mean), SUM(mean * mean), SUM(total),"
               " SUM(total * total), COUNT(CASE WHEN most > 0 THEN 1 END), MIN(mean), MAX(mean),"
               " MIN(total), MAX(total)"
               " FROM (SELECT user_id, name, AVG(amount) AS mean, SUM(amount) AS total,"
               "  MAX(amount) AS most FROM experiment_events WHERE experiment_id = $1"
               "  GROUP BY user_id, name) AS per_user"
               " CROSS JOIN experiment_users AS users"
               " WHERE users.experiment_id = $1 AND users.user_id = per_user.user_id"
               " GROUP BY name, arm, service"
               " UNION ALL SELECT NULL, arm, service, COUNT(*), 0, 0, 0, 0, 0, 0, 0, 0, 0"
               " FROM experiment_users WHERE experiment_id = $1 GROUP BY arm, service",
               {experiment.id})) {
    const int64_t arm = row[1].integer();
    const Service service = kServiceNames.parse(row[2].text()).value();
    const int64_t users = row[3].integer();
    if (row[0].is_null()) {
      totals.users.at(arm).add(service, users);
      continue;
    }
    MetricTotals& metric = totals.events[row[0].text()];
    metric.arms.resize(experiment.arms.size());
    for (const int column : {9, 10}) metric.means.include(row[column].real());
    for (const int column : {11, 12}) metric.sums.include(row[column].real());
    if (service != Service::Answered) continue;
    metric.arms.at(arm) = {.means = {users, row[4].real(), row[5].real()},
                           .sums = {users, row[6].real(), row[7].real()},
                           .positive = row[8].integer()};
  }
  return totals;
}

void add_look(Sql& sql, std::string_view experiment_id, const Look& look) {
  const Value step =
      sql.run("SELECT COUNT(*) FROM experiment_looks WHERE experiment_id = $1 AND arm = 0",
              {experiment_id})[0][0];
  for (int arm = 0; arm < std::ssize(look.arms); ++arm) {
    const auto& [users, values, worst] = look.arms[arm];
    sql.run(
        "INSERT INTO experiment_looks (experiment_id, step, arm, taken_at, users, measured, total,"
        " squares, waiting, errors, blank, slow, worst)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
        {experiment_id, step, arm, look.time, users.assigned, values.count, values.sum,
         values.sum_of_squares, users.waiting, users.errors, users.blank, users.slow, worst});
  }
}

std::vector<Look> last_looks(Sql& sql, const Experiment& experiment, int most) {
  const std::vector<Row> rows = sql.run(
      "SELECT arm, taken_at, users, measured, total, squares, waiting, errors, blank, slow, worst"
      " FROM experiment_looks WHERE experiment_id = $1 ORDER BY step DESC, arm DESC LIMIT $2",
      {experiment.id, int64_t{most} * std::ssize(experiment.arms)});
  std::vector<Look> looks;
  for (const Row& row : std::views::reverse(rows)) {
    if (row[0].integer() == 0) looks.push_back({row[1].time()});
    looks.back().arms.push_back({.users = {row[2].integer(), row[6].integer(), row[7].integer(),
                                           row[8].integer(), row[9].integer()},
                                 .values = {row[3].integer(), row[4].real(), row[5].real()},
                                 .worst = row[10].real()});
  }
  return looks;
}

}  // namespace paddock::store
