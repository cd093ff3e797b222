#include "store/database.h"

namespace paddock::store {

std::vector<std::string> Sql::texts(std::string_view statement, Parameters parameters) {
  std::vector<std::string> column;
  for (const Row& row : run(statement, parameters)) column.push_back(row.front().text());
  return column;
}

}  // namespace paddock::store
