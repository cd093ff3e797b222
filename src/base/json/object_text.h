#pragma once

#include <string>

#include "base/json/json.h"

namespace paddock {

// A JSON object, kept as text so that a plain struct can hold, copy and compare it.
class ObjectText {
 public:
  ObjectText() = default;
  explicit ObjectText(const Json& object);

  Json json() const;
  bool empty() const { return text_.empty(); }

  bool operator==(const ObjectText&) const = default;

 private:
  std::string text_;
};

}  // namespace paddock
