#include "domain/protocol/estimate.h"

#include <nlohmann/json.hpp>

namespace paddock::protocol {

Json to_json(const std::optional<Estimate>& estimate) {
  if (!estimate) return nullptr;
  return {{"value", estimate->value},
          {"lo95", estimate->lo95},
          {"hi95", estimate->hi95},
          {"n", estimate->n}};
}

std::optional<Estimate> read_estimate(FieldReader& fields, std::string_view name) {
  if (fields.find(name) == nullptr) return std::nullopt;
  FieldReader parts = fields.nested(name);
  Estimate estimate;
  parts.require("value", estimate.value);
  parts.require("lo95", estimate.lo95);
  parts.require("hi95", estimate.hi95);
  parts.require("n", estimate.n);
  return estimate;
}

}  // namespace paddock::protocol
