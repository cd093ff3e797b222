#include "server/store/votes/experiments.h"

#include <fmt/format.h>

#include "server/store/rows.h"

namespace paddock::store {
namespace {

std::vector<Arm> find_arms(Sql& sql, std::string_view id) {
  std::vector<Arm> arms;
  for (const Row& row : sql.run("SELECT submission_id, share, earlier_status FROM experiment_arms"
                                " WHERE experiment_id = $1 ORDER BY arm",
                                {id})) {
    arms.push_back({row[0].text(), row[1].real(), submission::parse_status(row[2].text())});
  }
  return arms;
}

}  // namespace

bool insert_experiment(Sql& sql, const Experiment& experiment) {
  const Metric& metric = experiment.metric;
  const bool is_new = sql.finds(
      "INSERT INTO experiments (id, place, name, metric, per_user, goal, stop_on_verdict,"
      " max_users, max_days, salt, created_by, created_at, status, end_reason, max_wait_seconds)"
      " VALUES ($1, (SELECT COALESCE(MAX(place), 0) + 1 FROM experiments), $2, $3, $4, $5, $6, $7,"
      " $8, $9, $10, $11, 'queued', '', $12) ON CONFLICT (id) DO NOTHING RETURNING id",
      {experiment.id, experiment.name, metric.event, kAggregateNames.of(metric.aggregate),
       kGoalNames.of(metric.goal), experiment.stop_on_verdict ? 1 : 0,
       nullable(experiment.max_users), experiment.max_days, experiment.salt, experiment.created_by,
       experiment.created_at, nullable(experiment.max_wait.transform(&Seconds::count))});
  for (int arm = 0; is_new && arm < std::ssize(experiment.arms); ++arm) {
    sql.run(
        "INSERT INTO experiment_arms (experiment_id, arm, submission_id, share, earlier_status)"
        " VALUES ($1, $2, $3, $4, '')",
        {experiment.id, arm, experiment.arms[arm].submission_id, experiment.arms[arm].share});
  }
  return is_new;
}

void save_progress(Sql& sql, const Experiment& experiment) {
  sql.run(
      "UPDATE experiments SET status = $2, started_at = $3, ended_at = $4, end_reason = $5,"
      " winner = $6 WHERE id = $1",
      {experiment.id, kExperimentStatusNames.of(experiment.status), nullable(experiment.started_at),
       nullable(experiment.ended_at), experiment.end_reason, nullable(experiment.winner)});
  for (int arm = 0; arm < std::ssize(experiment.arms); ++arm) {
    const auto earlier = experiment.arms[arm].earlier_status;
    sql.run("UPDATE experiment_arms SET earlier_status = $3 WHERE experiment_id = $1 AND arm = $2",
            {experiment.id, arm, earlier ? to_string(*earlier) : ""});
  }
}

void delete_experiment(Sql& sql, std::string_view id) {
  for (const char* part : {"looks", "events", "users", "arms"}) {
    sql.run(fmt::format("DELETE FROM experiment_{} WHERE experiment_id = $1", part), {id});
  }
  sql.run("DELETE FROM experiments WHERE id = $1", {id});
}

std::optional<Experiment> find_experiment(Sql& sql, std::string_view id) {
  const std::vector<Row> rows = sql.run(
      "SELECT name, metric, per_user, goal, stop_on_verdict, max_users, max_days, salt, created_by,"
      " created_at, status, started_at, ended_at, end_reason, winner, max_wait_seconds"
      " FROM experiments WHERE id = $1",
      {id});
  if (rows.empty()) return std::nullopt;
  std::vector<Arm> arms = find_arms(sql, id);
  if (arms.empty()) return std::nullopt;  // it was deleted just now
  const Row& row = rows.front();
  return Experiment{
      .id = std::string(id),
      .name = row[0].text(),
      .arms = std::move(arms),
      .metric = {row[1].text(), kAggregateNames.parse(row[2].text()).value(),
                 kGoalNames.parse(row[3].text()).value()},
      .stop_on_verdict = row[4].integer() != 0,
      .max_users = unless_null(row[5], &Value::integer),
      .max_days = row[6].real(),
      .max_wait = row[15].is_null() ? std::nullopt : std::optional(Seconds(row[15].real())),
      .salt = row[7].text(),
      .created_by = row[8].text(),
      .created_at = row[9].time(),
      .status = kExperimentStatusNames.parse(row[10].text()).value(),
      .started_at = unless_null(row[11], &Value::time),
      .ended_at = unless_null(row[12], &Value::time),
      .end_reason = row[13].text(),
      .winner = unless_null(row[14], &Value::integer)};
}

std::vector<std::string> experiment_ids(Sql& sql) {
  return sql.texts("SELECT id FROM experiments ORDER BY place");
}

std::vector<std::string> experiment_ids(Sql& sql, Experiment::Status status) {
  return sql.texts("SELECT id FROM experiments WHERE status = $1 ORDER BY place",
                   {kExperimentStatusNames.of(status)});
}

std::optional<Experiment> running_experiment_of(Sql& sql, std::string_view submission_id) {
  const std::optional<std::string> id =
      first_text(sql.run("SELECT id FROM experiments JOIN experiment_arms ON experiment_id = id"
                         " WHERE submission_id = $1 AND status = 'running'",
                         {submission_id}));
  return id ? find_experiment(sql, *id) : std::nullopt;
}

bool is_awaited_arm(Sql& sql, std::string_view submission_id) {
  return sql.finds(
      "SELECT id FROM experiments JOIN experiment_arms ON experiment_id = id"
      " WHERE submission_id = $1 AND status IN ('queued', 'running')",
      {submission_id});
}

std::vector<std::string> experiments_won_by(Sql& sql, std::string_view submission_id) {
  return sql.texts(
      "SELECT id FROM experiments JOIN experiment_arms ON experiment_id = id AND arm = winner"
      " WHERE submission_id = $1 ORDER BY place",
      {submission_id});
}

}  // namespace paddock::store
