#include "server/store/models/endpoint_users.h"

#include <fmt/format.h>

#include "base/crypto/hash.h"
#include "base/net/url.h"

namespace paddock::store {

// `only_user` is a digest, so that it keeps nothing of a forgotten voter, and empty once shared.
bool is_endpoint_shared_after_use(Sql& sql, std::string_view url, std::string_view tenant) {
  const Url parsed = parse_url(url);
  const std::string server =
      fmt::format("{}:{}", parsed.is_loopback() ? "localhost" : parsed.host, parsed.port);
  const std::string user = sha256(tenant);
  std::vector<std::string> only =
      sql.texts("SELECT only_user FROM endpoint_users WHERE server = $1", {server});
  if (only.empty() || (!only.front().empty() && only.front() != user)) {
    only = sql.texts(
        "INSERT INTO endpoint_users (server, only_user) VALUES ($1, $2)"
        " ON CONFLICT (server) DO UPDATE SET only_user = CASE endpoint_users.only_user"
        " WHEN excluded.only_user THEN excluded.only_user ELSE '' END RETURNING only_user",
        {server, user});
  }
  return only.at(0).empty();
}

}  // namespace paddock::store
