#include "server/store/stamps.h"

#include "domain/submission/status.h"

namespace paddock::store {

std::vector<Stamp> list_stamps(Sql& sql) {
  std::vector<Stamp> stamps;
  for (const Row& row : sql.run("SELECT id, status, COALESCE((SELECT MAX(line) FROM logs"
                                " WHERE submission_id = submissions.id), -1) FROM submissions"
                                " ORDER BY id")) {
    stamps.push_back({row[0].text(), row[1].text(), row[2].integer()});
  }
  return stamps;
}

std::vector<std::string> serving_blend_ids(Sql& sql) {
  using submission::Status;
  return sql.texts("SELECT id FROM submissions WHERE slug = '' AND status IN ($1, $2) ORDER BY id",
                   {to_string(Status::Deployed), to_string(Status::Protected)});
}

}  // namespace paddock::store
