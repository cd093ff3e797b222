#include "server/store/installation.h"

#include "base/crypto/hash.h"

namespace paddock::store {

std::string installation_id(Database& database) {
  constexpr std::string_view kSelect = "SELECT id FROM installation";
  if (!database.finds(kSelect)) {
    database.transact([&](Sql& sql) {
      if (!sql.finds(kSelect)) sql.run("INSERT INTO installation VALUES ($1)", {random_hex(12)});
    });
  }
  return database.texts(kSelect).front();
}

}  // namespace paddock::store
