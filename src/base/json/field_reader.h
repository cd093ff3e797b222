#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/json/json.h"

namespace paddock {

// Reads the typed fields of a JSON object. A wrong type is noted in `problems` rather than thrown,
// so that all of an input's faults are reported together. A null counts as absent.
class FieldReader {
 public:
  // `path` goes before field names in complaints. The object and `problems` must outlive this.
  FieldReader(const Json& object, Problems& problems, std::string path = "");

  // Each sets `value` and returns true if the field is present and of the right type.
  bool read(std::string_view name, bool& value);
  bool read(std::string_view name, int& value);
  bool read(std::string_view name, int64_t& value);
  bool read(std::string_view name, double& value);
  bool read(std::string_view name, std::string& value);
  bool read(std::string_view name, std::vector<std::string>& value);  // a lone string is a list

  template <typename Value>
  bool read(std::string_view name, std::optional<Value>& value) {
    Value found{};
    if (!read(name, found)) return false;
    value = std::move(found);
    return true;
  }

  template <typename Value>
  bool require(std::string_view name, Value& value) {
    if (find(name) != nullptr) return read(name, value);
    complain(name, "is required");
    return false;
  }

  // The field as it came, or null if it is absent. This too makes the name a known one.
  const Json* find(std::string_view name);

  // A reader of the object in this field, or of an empty one if the field is absent.
  FieldReader nested(std::string_view name);

  // Complains of each field that nothing asked for, and suggests the nearest known name.
  void refuse_unknown();

  void complain(std::string_view name, std::string_view complaint);
  std::string path_of(std::string_view name) const;
  Problems& problems() { return problems_; }

 private:
  bool mistyped(std::string_view name, std::string_view expected, const Json& found);

  const Json& object_;
  Problems& problems_;
  std::string path_;
  std::vector<std::string> known_;
};

}  // namespace paddock
