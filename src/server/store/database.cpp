#include "server/store/database.h"

#include "base/encoding/utf8.h"
#include "base/strings.h"

namespace paddock::store {

std::string storable_text(std::string_view text) {
  return replace_all(to_valid_utf8(text), std::string_view("\0", 1), "\uFFFD");
}

std::vector<std::string> Sql::texts(std::string_view statement, Parameters parameters) {
  std::vector<std::string> column;
  for (const Row& row : run(statement, parameters)) column.push_back(row.front().text());
  return column;
}

}  // namespace paddock::store
