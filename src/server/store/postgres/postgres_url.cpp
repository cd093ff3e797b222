#include "server/store/postgres/postgres_url.h"

#include <libpq-fe.h>

#include <map>
#include <memory>

#include "base/error.h"

namespace paddock::store {
namespace {

// libpq would take the rest of such a password for the host or the database, and print it.
bool has_unescaped_password(std::string_view text) {
  const std::string_view rest = text.substr(text.find("://") + 3);
  return rest.contains('@') && rest.find_first_of("@/") != rest.rfind('@');
}

}  // namespace

PostgresUrl parse_postgres_url(std::string_view text) {
  PostgresUrl url{.text = std::string(text)};
  const bool is_url = text.starts_with("postgresql://") || text.starts_with("postgres://");
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.text.c_str(), nullptr), PQconninfoFree);
  if (!is_url || !options || has_unescaped_password(text)) {
    fail(ErrorKind::Invalid,
         "expected a URL such as postgresql://user@host:5432/name?sslmode=require, with any @, / "
         "or % in the user or password written %40, %2F or %25");
  }

  std::map<std::string, std::string> given;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) given[option->keyword] = option->val;
  }
  url.has_password = given.contains("password");
  const std::string port = given.contains("port") ? ":" + given["port"] : "";
  url.shown = fmt::format("postgresql://{}{}/{}", given["host"], port, given["dbname"]);
  return url;
}

}  // namespace paddock::store
