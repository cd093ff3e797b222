#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/field_reader.h"
#include "model/weights/config/architecture.h"
#include "model/weights/config/family.h"

// What it takes to read an Architecture, from config.json and from GGUF's metadata alike.
namespace paddock::weights {

// An architecture with the family's traits and no sizes.
Architecture outline_of(const Family& family);

// What transformers calls classes that have no names.
std::vector<std::string> numbered_labels(size_t count);

// A size within the limits that Paddock runs. A fault is noted, and then the result is 1.
inline constexpr int kMaxLayers = 1024;
inline constexpr int kMaxWidth = 1 << 18;
inline constexpr int kMaxContext = 1 << 27;
inline constexpr int kMaxExperts = 1024;
int read_size(FieldReader& fields, std::string_view name, int max,
              std::optional<int> fallback = {});

// The same, but it may be 0, as it is if it is absent or faulty.
int read_count(FieldReader& fields, std::string_view name, int max);

// By transformers' names.
void read_activation(FieldReader& fields, std::string_view name, Activation& activation);
std::string_view to_string(Activation activation);

}  // namespace paddock::weights
