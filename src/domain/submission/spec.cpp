#include "domain/submission/spec.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/enum_names.h"
#include "domain/protocol/openai/chat_fields.h"

namespace paddock::submission {
namespace {

constexpr auto kKindNames = enum_names<Kind>("basic", "endpoint", "blend");

void write_model(const Spec& spec, Json& json) {
  json["model_repo"] = spec.model.is_folder() ? spec.model.folder.string() : spec.model.repo;
  json["profile"] = spec.profile;
  if (!spec.model.revision.empty()) json["revision"] = spec.model.revision;
  if (!spec.upload.empty()) json["upload"] = spec.upload;
  if (spec.base) json["base"] = hub::to_string(*spec.base);
  if (spec.fix_mistral_regex) json["fix_mistral_regex"] = true;
}

Json write_endpoint(const Endpoint& endpoint) {
  Json json{{"url", endpoint.url}, {"model", endpoint.model}};
  if (!endpoint.api_key_env.empty()) json["api_key_env"] = endpoint.api_key_env;
  if (endpoint.tokenizer) json["tokenizer"] = hub::to_string(*endpoint.tokenizer);
  return json;
}

}  // namespace

std::string_view to_string(Kind kind) { return kKindNames.of(kind); }

bool Spec::skips(std::string_view stage) const { return std::ranges::contains(skip, stage); }

std::vector<Path> Spec::folders() const {
  std::vector<Path> found;
  for (const auto& source :
       {std::optional(model), base, std::optional(reward.model), endpoint.tokenizer}) {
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
  if (!spec.model_name.empty()) json["model_name"] = spec.model_name;
  if (spec.kind == Kind::Blend) {
    for (const BlendMember& member : spec.members) {
      json["submissions"].push_back(member.submission_id);
      json["weights"].push_back(member.weight);
    }
    return json;
  }

  if (spec.kind == Kind::Basic) write_model(spec, json);
  if (spec.kind == Kind::Endpoint) json["endpoint"] = write_endpoint(spec.endpoint);
  json["reward_model"] = to_string(spec.reward);
  if (!spec.reward.upload.empty()) json["reward_upload"] = spec.reward.upload;
  json["reward_formatter"] = protocol::to_json(spec.reward_formatter);
  json["generation_params"] = protocol::to_json(spec.params);
  json["formatter"] = protocol::to_json(spec.formatter);
  json["skip"] = spec.skip;
  if (!spec.hardware_profile.empty()) json["hardware_profile"] = spec.hardware_profile;
  if (!spec.pins.empty()) json["pins"] = spec.pins;
  return json;
}

}  // namespace paddock::submission
