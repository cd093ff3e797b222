#include "domain/submission/overrides.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json/json_values.h"

namespace paddock::submission {

void unpin_overridden(Json& body, const Json& overrides) {
  if (!member(body, "pins").is_object()) return;
  for (const char* field : {"base", "reward_model"}) {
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
  const auto forget_if_changed = [&](const char* field, std::initializer_list<const char*> tied) {
    if (!overrides.contains(field) || overrides[field] == body.value(field, Json())) return;
    for (const char* name : tied) body.erase(name);
  };
  forget_if_changed("model_repo", {"revision", "upload", "base"});
  forget_if_changed("reward_model", {"reward_upload"});
  forget_if_changed("reward_repo", {"reward_model", "reward_upload"});
  body.merge_patch(overrides);
  return body;
}

}  // namespace paddock::submission
