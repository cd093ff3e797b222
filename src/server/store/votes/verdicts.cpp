#include "server/store/votes/verdicts.h"

#include "domain/submission/status.h"
#include "server/store/rows.h"

namespace paddock::store {
namespace {

const std::string kSelectVerdicts =
    "SELECT decision, reason, top_models, decided_at, voided, battles, submission_id"
    " FROM verdicts ";

Verdict verdict_in(const Row& row) {
  return {
      kDecisionNames.parse(row[0].text()).value(), row[1].text(),   row[2].text(), row[3].time(),
      unless_null(row[4], &Value::text),           row[5].integer()};
}

}  // namespace

void save_verdict(Sql& sql, std::string_view submission_id, const Verdict& verdict) {
  sql.run(
      "INSERT INTO verdicts (submission_id, decision, reason, top_models, decided_at, voided,"
      " battles) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (submission_id) DO UPDATE SET"
      " decision = excluded.decision, reason = excluded.reason,"
      " top_models = excluded.top_models, decided_at = excluded.decided_at,"
      " voided = excluded.voided, battles = excluded.battles",
      {submission_id, kDecisionNames.of(verdict.decision), verdict.reason, verdict.top_models,
       verdict.decided, nullable(verdict.voided), verdict.battles});
}

void delete_verdict(Sql& sql, std::string_view submission_id, Decision decision) {
  sql.run("DELETE FROM verdicts WHERE submission_id = $1 AND decision = $2",
          {submission_id, kDecisionNames.of(decision)});
}

std::optional<Verdict> find_verdict(Sql& sql, std::string_view submission_id) {
  return read_first(sql.run(kSelectVerdicts + "WHERE submission_id = $1", {submission_id}),
                    verdict_in);
}

Verdicts list_verdicts(Sql& sql) {
  Verdicts verdicts;
  for (const Row& row :
       sql.run(kSelectVerdicts + "JOIN submissions ON id = submission_id WHERE status <> $1",
               {to_string(submission::Status::TornDown)})) {
    verdicts.emplace(row[6].text(), verdict_in(row));
  }
  return verdicts;
}

void save_appointment(Sql& sql, std::string_view alias, const Appointment& appointment) {
  sql.run(
      "INSERT INTO appointments (alias, submission_id, reason, voided, voided_support, is_unproven)"
      " VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (alias) DO UPDATE SET"
      " submission_id = excluded.submission_id, reason = excluded.reason, voided = excluded.voided,"
      " voided_support = excluded.voided_support, is_unproven = excluded.is_unproven",
      {alias, appointment.submission_id, appointment.reason, nullable(appointment.voided),
       nullable(appointment.voided_support), appointment.is_unproven ? 1 : 0});
}

void delete_appointment(Sql& sql, std::string_view alias) {
  sql.run("DELETE FROM appointments WHERE alias = $1", {alias});
}

std::optional<Appointment> find_appointment(Sql& sql, std::string_view alias) {
  const auto rows = sql.run(
      "SELECT submission_id, reason, voided, voided_support, is_unproven"
      " FROM appointments WHERE alias = $1",
      {alias});
  if (rows.empty()) return std::nullopt;
  return Appointment{rows[0][0].text(), rows[0][1].text(), unless_null(rows[0][2], &Value::text),
                     unless_null(rows[0][3], &Value::integer), rows[0][4].integer() != 0};
}

}  // namespace paddock::store
