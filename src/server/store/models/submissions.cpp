#include "server/store/models/submissions.h"

#include <nlohmann/json.hpp>

#include "domain/submission/id.h"
#include "server/store/rows.h"

namespace paddock::store {
namespace {

using submission::Record;
using submission::Status;

const std::string kSelectRecords =
    "SELECT id, status, owner, owner_is_admin, created_at, spec, outcome FROM submissions ";

Status status_in(const Value& column) { return submission::parse_status(column.text()).value(); }

Record record_in(const Row& row) {
  return {.id = row[0].text(),
          .status = status_in(row[1]),
          .owner = {.name = row[2].text(), .is_admin = row[3].integer() != 0},
          .created = row[4].time(),
          .spec = submission::read_spec(Json::parse(row[5].text())),
          .outcome = submission::outcome_from_json(Json::parse(row[6].text()))};
}

int count(Sql& sql, std::string_view statement, Parameters parameters) {
  return static_cast<int>(sql.run(statement, parameters)[0][0].integer());
}

}  // namespace

bool insert_submission(Sql& sql, const Record& record) {
  const bool is_blend = record.spec.kind == submission::Kind::Blend;
  return sql.finds(
      "INSERT INTO submissions (id, slug, status, owner, owner_is_admin, created_at, spec, outcome)"
      " VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING id",
      {record.id, is_blend ? "" : submission::slug_of(record.spec.repo()), to_string(record.status),
       record.owner.name, record.owner.is_admin ? 1 : 0, record.created,
       dump_json(to_json(record.spec)), dump_json(to_json(record.outcome))});
}

std::optional<Record> find_submission(Sql& sql, std::string_view id) {
  return read_first(sql.run(kSelectRecords + "WHERE id = $1", {id}), record_in);
}

std::optional<Status> find_status(Sql& sql, std::string_view id) {
  const auto rows = sql.run("SELECT status FROM submissions WHERE id = $1", {id});
  return rows.empty() ? std::nullopt : std::optional(status_in(rows[0][0]));
}

std::vector<Record> list_submissions(Sql& sql) {
  return read_all(sql.run(kSelectRecords + "ORDER BY created_at, id"), record_in);
}

std::vector<Record> list_submissions_of(Sql& sql, std::string_view owner) {
  return read_all(sql.run(kSelectRecords + "WHERE owner = $1 ORDER BY created_at, id", {owner}),
                  record_in);
}

std::vector<Record> list_submissions_named(Sql& sql, std::string_view model_name) {
  // The two databases share no JSON functions, so the text is searched, and what it finds checked.
  const std::string field = R"("model_name":)" + dump_json(model_name);
  std::vector<Record> found = read_all(
      sql.run(kSelectRecords + "WHERE REPLACE(spec, $1, '') <> spec ORDER BY created_at, id",
              {field}),
      record_in);
  std::erase_if(found, [&](const Record& record) { return record.spec.model_name != model_name; });
  return found;
}

std::vector<std::string> list_ids(Sql& sql) {
  return sql.texts("SELECT id FROM submissions ORDER BY created_at, id");
}

std::vector<std::string> list_public_ids(Sql& sql) {
  return sql.texts(
      "SELECT id FROM submissions WHERE status NOT IN ($1, $2) ORDER BY created_at, id",
      {to_string(Status::Pending), to_string(Status::Failed)});
}

std::map<Status, int> count_by_status(Sql& sql) {
  std::map<Status, int> counts;
  for (const Row& row : sql.run("SELECT status, COUNT(*) FROM submissions GROUP BY status")) {
    counts[status_in(row[0])] = static_cast<int>(row[1].integer());
  }
  return counts;
}

int count_with_slug(Sql& sql, std::string_view slug) {
  return count(sql, "SELECT COUNT(*) FROM submissions WHERE slug = $1", {slug});
}

int count_live(Sql& sql, std::string_view owner) {
  return count(sql, "SELECT COUNT(*) FROM submissions WHERE owner = $1 AND status IN ($2, $3, $4)",
               {owner, to_string(Status::Pending), to_string(Status::Deployed),
                to_string(Status::Protected)});
}

bool swap_status(Sql& sql, std::string_view id, Status from, Status to) {
  return sql.finds("UPDATE submissions SET status = $3 WHERE id = $1 AND status = $2 RETURNING id",
                   {id, to_string(from), to_string(to)});
}

void save_spec(Sql& sql, std::string_view id, const submission::Spec& spec) {
  sql.run("UPDATE submissions SET spec = $2 WHERE id = $1", {id, dump_json(to_json(spec))});
}

void save_outcome(Sql& sql, std::string_view id, const submission::Outcome& outcome) {
  sql.run("UPDATE submissions SET outcome = $2 WHERE id = $1", {id, dump_json(to_json(outcome))});
}

void append_log(Sql& sql, std::string_view id, const submission::LogLine& line) {
  sql.run(
      "INSERT INTO logs (submission_id, line, written_at, level, entry)"
      " VALUES ($1, (SELECT COUNT(*) FROM logs WHERE submission_id = $1), $2, $3, $4)",
      {id, line.time, to_string(line.level), line.entry});
}

std::vector<submission::LogLine> read_logs(Sql& sql, std::string_view id) {
  std::vector<submission::LogLine> lines;
  for (const Row& row :
       sql.run("SELECT written_at, level, entry FROM logs WHERE submission_id = $1 ORDER BY line",
               {id})) {
    lines.push_back({row[0].time(), submission::parse_level(row[1].text()).value(), row[2].text()});
  }
  return lines;
}

}  // namespace paddock::store
