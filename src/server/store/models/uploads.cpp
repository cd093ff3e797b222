#include "server/store/models/uploads.h"

#include "server/store/rows.h"

namespace paddock::store {
namespace {

const std::string kSelectUploads = "SELECT id, owner, created_at, bytes, is_sealed FROM uploads ";

UploadRow upload_in(const Row& row) {
  return {row[0].text(), row[1].text(), row[2].time(), unless_null(row[3], &Value::integer),
          row[4].integer() != 0};
}

ArrivalRow arrival_in(const Row& row) {
  return {row[0].text(), row[1].text(), row[2].integer(), row[3].integer() != 0, row[4].time()};
}

}  // namespace

void insert_upload(Sql& sql, std::string_view id, std::string_view owner, Time now) {
  sql.run("INSERT INTO uploads (id, owner, created_at) VALUES ($1, $2, $3)", {id, owner, now});
}

std::optional<UploadRow> find_upload(Sql& sql, std::string_view id) {
  return read_first(sql.run(kSelectUploads + "WHERE id = $1", {id}), upload_in);
}

std::vector<std::string> upload_ids(Sql& sql) { return sql.texts("SELECT id FROM uploads"); }

std::vector<UploadRow> list_uploads(Sql& sql, const std::optional<std::string>& owner) {
  return read_all(
      owner ? sql.run(kSelectUploads + "WHERE owner = $1 ORDER BY created_at, id", {*owner})
            : sql.run(kSelectUploads + "ORDER BY created_at, id"),
      upload_in);
}

std::vector<std::string> unheld_uploads(Sql& sql, Time cutoff) {
  return sql.texts(
      "SELECT id FROM uploads WHERE created_at < $1 AND id NOT IN (SELECT item FROM holdings)"
      " AND id NOT IN (SELECT upload FROM default_rewards)"
      " AND id NOT IN (SELECT upload_id FROM upload_arrivals WHERE expires_at > $1)",
      {cutoff});
}

void set_upload_bytes(Sql& sql, std::string_view id, std::optional<int64_t> bytes) {
  sql.run("UPDATE uploads SET bytes = $2 WHERE id = $1", {id, nullable(bytes)});
}

void mark_sealed(Sql& sql, std::string_view id) {
  sql.run("UPDATE uploads SET is_sealed = 1 WHERE id = $1", {id});
}

void delete_upload(Sql& sql, std::string_view id) {
  sql.run("DELETE FROM holdings WHERE item = $1", {id});
  sql.run("DELETE FROM upload_arrivals WHERE upload_id = $1", {id});
  sql.run("DELETE FROM uploads WHERE id = $1", {id});
}

void save_arrival(Sql& sql, const ArrivalRow& arrival) {
  sql.run(
      "INSERT INTO upload_arrivals (id, upload_id, bytes, is_landing, expires_at)"
      " VALUES ($1, $2, $3, $4, $5)"
      " ON CONFLICT (id) DO UPDATE SET bytes = $3, is_landing = $4, expires_at = $5",
      {arrival.id, arrival.upload_id, arrival.bytes, arrival.is_landing ? 1 : 0, arrival.expires});
}

void delete_arrival(Sql& sql, std::string_view id) {
  sql.run("DELETE FROM upload_arrivals WHERE id = $1", {id});
}

std::vector<ArrivalRow> list_arrivals(Sql& sql, std::string_view owner, Time now) {
  return read_all(sql.run("SELECT id, upload_id, bytes, is_landing, expires_at FROM upload_arrivals"
                          " WHERE expires_at > $2"
                          " AND upload_id IN (SELECT id FROM uploads WHERE owner = $1)",
                          {owner, now}),
                  arrival_in);
}

}  // namespace paddock::store
