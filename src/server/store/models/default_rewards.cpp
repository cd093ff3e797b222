#include "server/store/models/default_rewards.h"

namespace paddock::store {

void push_default_reward(Sql& sql, const DefaultReward& reward) {
  const int64_t earlier = sql.run("SELECT COUNT(*) FROM default_rewards")[0][0].integer();
  sql.run(
      "INSERT INTO default_rewards (number, model, upload, revision, head, set_by, set_at)"
      " VALUES ($1, $2, $3, $4, $5, $6, $7)",
      {earlier + 1, reward.model, reward.upload, reward.revision, reward.head, reward.set_by,
       reward.set_at});
}

std::optional<DefaultReward> find_default_reward(Sql& sql) {
  const std::vector<Row> rows = sql.run(
      "SELECT model, upload, revision, head, set_by, set_at FROM default_rewards"
      " ORDER BY number DESC LIMIT 1");
  if (rows.empty() || rows.front()[0].text().empty()) return std::nullopt;
  const Row& row = rows.front();
  return DefaultReward{row[0].text(), row[1].text(), row[2].text(),
                       row[3].text(), row[4].text(), row[5].time()};
}

bool has_been_default_reward(Sql& sql, std::string_view source) {
  return sql.finds(
      "SELECT 1 FROM default_rewards WHERE upload = $1 OR (upload = '' AND model = $1) LIMIT 1",
      {source});
}

}  // namespace paddock::store
