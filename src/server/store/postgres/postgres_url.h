#pragma once

#include <string>
#include <string_view>

namespace paddock::store {

struct PostgresUrl {
  std::string text;   // may hold a password
  std::string shown;  // for messages, such as "postgresql://db:5432/paddock"
  bool has_password = false;
};

// Takes what libpq takes. Throws Invalid, without quoting any of it, for anything else.
PostgresUrl parse_postgres_url(std::string_view text);

}  // namespace paddock::store
