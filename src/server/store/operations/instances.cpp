#include "server/store/operations/instances.h"

#include "server/store/rows.h"

namespace paddock::store {
namespace {

Instance instance_in(const Row& row) { return {row[0].text(), row[1].text(), row[2].time()}; }

}  // namespace

void publish_instances(Sql& sql, std::string_view server_id, std::span<const Instance> instances,
                       Time now, Time lease_until) {
  sql.run("DELETE FROM instances WHERE server_id = $1 OR lease_until <= $2", {server_id, now});
  for (const Instance& instance : instances) {
    sql.run(
        "INSERT INTO instances (server_id, submission_id, url, started_at, lease_until)"
        " VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
        {server_id, instance.submission_id, instance.url, instance.started, lease_until});
  }
}

std::vector<Instance> list_instances(Sql& sql, std::string_view submission_id, Time now) {
  return read_all(sql.run("SELECT submission_id, url, started_at FROM instances"
                          " WHERE submission_id = $1 AND lease_until > $2 ORDER BY started_at",
                          {submission_id, now}),
                  instance_in);
}

std::vector<Instance> list_all_instances(Sql& sql, Time now) {
  return read_all(sql.run("SELECT submission_id, url, started_at FROM instances"
                          " WHERE lease_until > $1 ORDER BY started_at, url",
                          {now}),
                  instance_in);
}

}  // namespace paddock::store
