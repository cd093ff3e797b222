#include "server/store/operations/leases.h"

namespace paddock::store {

bool take_lease(Sql& sql, std::string_view name, std::string_view holder, Time now, Time until) {
  // Reads first, since most callers will find it taken, and a read needs no disk flush.
  const bool is_taken =
      sql.finds("SELECT 1 FROM leases WHERE name = $1 AND holder <> $2 AND held_until > $3",
                {name, holder, now});
  return !is_taken && sql.finds(
                          "INSERT INTO leases (name, holder, held_until) VALUES ($1, $2, $4)"
                          " ON CONFLICT (name) DO UPDATE SET holder = $2, held_until = $4"
                          " WHERE leases.holder = $2 OR leases.held_until <= $3 RETURNING name",
                          {name, holder, now, until});
}

void release_lease(Sql& sql, std::string_view name, std::string_view holder) {
  sql.run("DELETE FROM leases WHERE name = $1 AND holder = $2", {name, holder});
}

}  // namespace paddock::store
