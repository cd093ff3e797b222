#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/json/json.h"

namespace paddock {

// The most that a request's values may take once parsed, apart from their text. It is room for
// about 85,000 messages or 1.3 million token ids.
inline constexpr uint64_t kMaxTreeBytes = uint64_t{40} << 20U;

// What parsing a JSON text would cost, found before anything is built: "{}," is 3 bytes as text
// and about 100 as a value. The text must outlive this, and need not be valid.
class JsonOutline {
 public:
  explicit JsonOutline(std::string_view text);

  int depth() const { return depth_; }

  // Of what `parse` builds. Neither counts a field that is over kMaxTreeBytes by itself.
  uint64_t text_bytes() const { return text_bytes_; }
  uint64_t tree_bytes() const { return tree_bytes_; }

  // As parse_json, but such a field of the outermost object gets the value `discarded`, so that a
  // reader may ignore it; FieldReader refuses it. Throws Invalid if the rest is over the limit too.
  Json parse(std::string_view source) const;

 private:
  struct Field {
    std::string_view name;  // with its quotes
    std::string_view value;
  };

  std::string_view text_;
  int depth_ = 0;
  uint64_t text_bytes_;
  uint64_t tree_bytes_ = 0;
  std::vector<Field> oversized_;
};

}  // namespace paddock
