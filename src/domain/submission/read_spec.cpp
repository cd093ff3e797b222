#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "domain/protocol/openai/chat_fields.h"
#include "domain/submission/card.h"
#include "domain/submission/fields.h"

namespace paddock::submission {
namespace {

constexpr size_t kMaxMembers = 64;
constexpr size_t kMaxPins = 16;
constexpr size_t kMaxPinName = 4096;
constexpr double kMaxWeight = 1e9;

void read_pins(FieldReader& fields, hub::Pins& pins) {
  const Json* given = fields.find("pins");
  if (given == nullptr) return;
  const auto is_pin = [](const auto& pin) {
    return pin.key().size() <= kMaxPinName && pin.value().is_string() &&
           hub::is_commit(pin.value().template get<std::string>());
  };
  const auto items = given->items();
  if (given->is_object() && given->size() <= kMaxPins &&
      std::all_of(items.begin(), items.end(), is_pin)) {
    pins = *given;
    return;
  }
  fields.complain("pins",
                  fmt::format("expected up to {} names, each with a hash of 40 digits, as a "
                              "card's `submission` has them",
                              kMaxPins));
}

void read_endpoint(FieldReader fields, Endpoint& endpoint) {
  for (const auto& field : endpoint_fields()) field.read(fields, endpoint);
  fields.refuse_unknown();
}

void read_blend(FieldReader& fields, std::vector<BlendMember>& members) {
  std::vector<std::string> ids;
  if (!fields.read("submissions", ids)) return;
  if (ids.size() < 2 || ids.size() > kMaxMembers) {
    fields.complain("submissions",
                    fmt::format("a blend has 2 to {} members, not {}", kMaxMembers, ids.size()));
  } else if (std::set(ids.begin(), ids.end()).size() < ids.size()) {
    fields.complain("submissions", "names a member twice; use weights instead");
  }
  for (std::string& id : ids) members.push_back({std::move(id)});

  const Json* weights = fields.find("weights");
  if (weights == nullptr) return;
  const auto is_weight = [](const Json& it) {
    return it.is_number() && it.get<double>() > 0 && it.get<double>() <= kMaxWeight;
  };
  if (!weights->is_array() || weights->size() != members.size() ||
      !std::all_of(weights->begin(), weights->end(), is_weight)) {
    fields.complain("weights", fmt::format("expected {} numbers above 0 and up to {:.0f}",
                                           members.size(), kMaxWeight));
    return;
  }
  for (size_t i = 0; i < members.size(); ++i) members[i].weight = (*weights)[i];
}

void check_reward(FieldReader& fields, const Reward& reward) {
  if (reward.upload.empty() || reward.kind == Reward::Kind::Model) return;
  fields.complain("reward_upload", "needs a name in reward_model");
}

void read_own_fields(FieldReader& fields, Spec& spec) {
  for (const SpecField& field : spec_fields()) {
    if (field.applies_to(spec.kind)) {
      field.read(fields, spec);
      field.check_range(field.value_in(spec), fields.problems());
    } else if (spec.kind == Kind::Endpoint && fields.find(field.name) != nullptr) {
      fields.complain(field.name, "does not go with an endpoint");
    }
  }
  check_reward(fields, spec.reward);
}

// Ours hold the submission itself. Chaiverse's mix it with the results.
Json submission_in_card(Json card) {
  if (card.contains("submission")) return card["submission"];
  if (card.value("model_name", Json()) == card["submission_id"]) card.erase("model_name");
  for (const std::string& name : result_fields()) card.erase(name);
  return card;
}

Spec read_fields(const Json& body) {
  Problems problems;
  FieldReader fields(body, problems);
  Spec spec;
  if (fields.find("submissions") != nullptr) {
    spec.kind = Kind::Blend;
    read_own_fields(fields, spec);
    read_blend(fields, spec.members);
  } else {
    if (fields.find("endpoint") != nullptr) {
      spec.kind = Kind::Endpoint;
      read_endpoint(fields.nested("endpoint"), spec.endpoint);
    }
    read_pins(fields, spec.pins);  // before `revision`, which may change a folder's pin
    read_own_fields(fields, spec);
    protocol::read_formatter(fields, "reward_formatter", spec.reward_formatter);
    protocol::read_formatter(fields, "formatter", spec.formatter);
    protocol::read_generation_params(fields, spec.params);
  }
  fields.refuse_unknown();
  problems.raise("submission");
  return spec;
}

}  // namespace

Reward read_reward(FieldReader& fields) {
  Spec spec;
  for (const SpecField& field : spec_fields()) {
    if (field.group == SpecField::Group::Reward) field.read(fields, spec);
  }
  check_reward(fields, spec.reward);
  return spec.reward;
}

Spec read_spec(const Json& body) {
  return body.contains("submission_id") ? read_fields(submission_in_card(body)) : read_fields(body);
}

}  // namespace paddock::submission
