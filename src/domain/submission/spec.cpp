#include "domain/submission/spec.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/enum_names.h"
#include "domain/protocol/head.h"
#include "domain/protocol/openai/chat_fields.h"
#include "domain/submission/fields.h"

namespace paddock::submission {
namespace {

constexpr auto kKindNames = enum_names<Kind>("basic", "endpoint", "blend");

// An optional text or object that is empty and a switch that is off are left out, if that is their
// default.
template <typename Record>
void write_field(const RecordField<Record>& field, const Record& record, Json& json) {
  if (field.input == FieldInput::Secret) return;
  Json value = field.value_in(record);
  const bool is_unset =
      (value.is_null() || value == Json("") || value == false) && value == field.default_value();
  if (field.is_required || !is_unset) json[field.name] = std::move(value);
}

}  // namespace

std::string_view to_string(Kind kind) { return kKindNames.of(kind); }

bool Reward::is_builtin() const {
  return kind == Kind::Model && model.repo == protocol::kBuiltinRanker && !model.is_folder() &&
         upload.empty();
}

bool Spec::awaits_ranker() const {
  return kind != Kind::Blend && reward.kind == Reward::Kind::Default && params.best_of > 1;
}

bool Spec::skips(std::string_view stage) const { return std::ranges::contains(skip, stage); }

std::vector<Path> Spec::folders() const {
  std::vector<Path> found;
  for (const auto& source :
       {std::optional(model), base, tokenizer, std::optional(reward.model), endpoint.tokenizer}) {
    if (source && source->is_folder()) found.push_back(source->folder);
  }
  return found;
}

void Spec::fill_defaults(bool has_chat_template) {
  if (formatter.kind == chat::Formatter::Kind::Default) {
    formatter = chat::resolve(formatter, has_chat_template);
  }
  if (!params.stopping_words) params.stopping_words = chat::default_stopping_words(formatter);
}

std::string to_string(const Reward& reward) {
  if (reward.kind == Reward::Kind::Model) return hub::to_string(reward.model);
  return reward.kind == Reward::Kind::Logprob ? "logprob" : "default";
}

Json to_json(const Spec& spec) {
  Json json = Json::object();
  for (const SpecField& field : spec_fields()) {
    if (field.applies_to(spec.kind)) write_field(field, spec, json);
  }
  if (spec.kind == Kind::Blend) {
    for (const BlendMember& member : spec.members) {
      json["submissions"].push_back(member.submission_id);
      json["weights"].push_back(member.weight);
    }
    return json;
  }

  if (spec.kind == Kind::Endpoint) {
    for (const auto& field : endpoint_fields()) write_field(field, spec.endpoint, json["endpoint"]);
  }
  json["reward_formatter"] = protocol::to_json(spec.reward_formatter);
  json["generation_params"] = protocol::to_json(spec.params);
  json["formatter"] = protocol::to_json(spec.formatter);
  if (!spec.pins.empty()) json["pins"] = spec.pins;
  return json;
}

}  // namespace paddock::submission
