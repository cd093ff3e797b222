#include "domain/submission/overrides.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json/json_values.h"
#include "domain/submission/fields.h"

namespace paddock::submission {

void unpin_overridden(Json& body, const Json& overrides) {
  if (!member(body, "pins").is_object()) return;
  for (const char* field : {"base", "tokenizer", "reward_model"}) {
    if (!overrides.contains(field)) continue;
    body["pins"].erase(text_member(body, field));
    body["pins"].erase(text_member(overrides, field));
  }
}

Json with_overrides(const Spec& spec, const Json& overrides) {
  if (!overrides.is_object()) {
    fail(ErrorKind::Invalid, "the overrides must be a JSON object; {{}} changes nothing");
  }
  Json body = to_json(spec);
  unpin_overridden(body, overrides);
  const auto changes = [&](std::string_view name) {
    return !name.empty() && overrides.contains(name) && overrides[name] != member(body, name);
  };
  for (const SpecField& field : spec_fields()) {
    if (!changes(field.name) && !changes(field.alias)) continue;
    if (changes(field.alias)) body.erase(field.name);
    for (const SpecField& other : spec_fields()) {
      if (other.describes == field.name) body.erase(other.name);
    }
  }
  body.merge_patch(overrides);
  return body;
}

}  // namespace paddock::submission
