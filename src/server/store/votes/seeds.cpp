#include "server/store/votes/seeds.h"

#include "base/crypto/hash.h"

namespace paddock::store {

std::string seed_named(Sql& sql, std::string_view name) {
  constexpr size_t kBytes = 32;
  sql.run("INSERT INTO seeds (name, seed) VALUES ($1, $2) ON CONFLICT DO NOTHING",
          {name, random_hex(kBytes)});
  return sql.texts("SELECT seed FROM seeds WHERE name = $1", {name}).at(0);
}

}  // namespace paddock::store
