#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "server/store/database.h"

// Between the columns of a statement and the structs of this folder.
namespace paddock::store {

template <typename Read, typename From>
using Reading = std::decay_t<std::invoke_result_t<Read, const From&>>;

// NULL for nothing.
template <typename Content>
Value nullable(const std::optional<Content>& content) {
  return content ? Value(*content) : Value();
}

// Nothing for NULL. `read` is such as &Value::time.
template <typename Read>
std::optional<Reading<Read, Value>> unless_null(const Value& value, Read read) {
  if (value.is_null()) return std::nullopt;
  return std::invoke(read, value);
}

// Nothing for no rows.
template <typename Read>
std::optional<Reading<Read, Row>> read_first(const std::vector<Row>& rows, Read read) {
  if (rows.empty()) return std::nullopt;
  return read(rows.front());
}

template <typename Read>
std::vector<Reading<Read, Row>> read_all(const std::vector<Row>& rows, Read read) {
  std::vector<Reading<Read, Row>> all;
  all.reserve(rows.size());
  std::ranges::transform(rows, std::back_inserter(all), read);
  return all;
}

// Of the first row's first column. Nothing for no rows.
inline std::optional<std::string> first_text(const std::vector<Row>& rows) {
  return read_first(rows, [](const Row& row) { return row.front().text(); });
}

}  // namespace paddock::store
