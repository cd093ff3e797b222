#pragma once

#include <list>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/json/field_table.h"
#include "cli/command.h"

namespace paddock::cli {

// Flags that each set one field of a request's body, and leave it alone unless they are given.
class FieldFlags {
 public:
  enum class Set {
    Generation,  // generation_params alone
    Submission,  // every field of a submission but model_repo
  };

  explicit FieldFlags(Set set);
  FieldFlags(const FieldFlags&) = delete;
  FieldFlags& operator=(const FieldFlags&) = delete;

  // They point into this object.
  const std::vector<Argument>& arguments() const { return arguments_; }

  // Values are checked by whoever reads the body, so that all faults are reported together.
  void apply(Json& body) const;

 private:
  using Value = std::variant<std::optional<bool>, std::optional<int>, std::optional<double>,
                             std::optional<std::string>, std::vector<std::string>>;
  using Reader = Json (*)(const Json& typed);
  struct Flag {
    std::string group;  // the object that holds the field, or empty for the body itself
    std::string field;
    Value value;
    Reader read;
  };

  // Later flags go into this object of the body, under this heading of the help.
  void begin_group(std::string group, std::string heading);

  // The help shows `preset` as the default, if that is a number or one of the field's choices.
  void add(const FieldInfo& field, const Json& preset = {});
  void add(std::string_view field, Value value, std::string value_name, std::string help,
           Reader read);

  std::list<Flag> flags_;
  std::vector<Argument> arguments_;
  std::string group_;
  std::string heading_;
};

}  // namespace paddock::cli
