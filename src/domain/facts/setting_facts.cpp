#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "domain/chat/fields.h"
#include "domain/facts/facts.h"
#include "domain/facts/format.h"
#include "domain/submission/fields.h"

namespace paddock::facts {
namespace {

Fact code(std::string_view label, std::string value) {
  return {.label = std::string(label), .value = std::move(value), .is_code = true};
}

std::string members_of(const Json& card) {
  std::vector<std::string> members;
  for (const Json& id : json_at(card, "submissions")) {
    const double weight = card.at("weights").at(members.size());
    members.push_back(fmt::format("{}, weight {:g}", as_text(id), weight));
  }
  return joined(members, "\n");
}

std::string name_of(const Json& formatter) {
  if (formatter.is_null()) return "";
  return formatter.contains("preset") ? text_at(formatter, "preset") : "its own templates";
}

Section model(const Json& card) {
  Section section{
      "model",
      "Model",
      {code("Repository", text_at(card, "model_repo")),
       code("Revision", text_at(card, "revision")),
       code("Endpoint",
            joined({text_at(card, "endpoint.model"), text_at(card, "endpoint.url")}, " at ")),
       code("Members", members_of(card)),
       {"Architecture", text_at(card, "model_architecture")},
       {"Parameters", text_at(card, "model_size"),
        with(card, "model_num_parameters", format_count)},
       code("Engine", text_at(card, "engine")),
       code("Reward model", text_at(card, "reward_model")),
       code("Reward revision", text_at(card, "reward_revision")),
       {"Reward formatter", name_of(json_at(card, "reward_formatter"))},
       {"Owner", text_at(card, "developer_uid")}}};
  using enum submission::SpecField::Group;
  for (const submission::SpecField& field : submission::spec_fields()) {
    if (field.group != Conversion && field.group != Pipeline) continue;
    if (field.input == FieldInput::Secret) continue;
    if (field.type == FieldType::Object) {
      section.facts.push_back(code(
          field.label, with(card, field.name, [](const Json& value) { return dump_json(value); })));
      continue;
    }
    // Iterating visits a lone value once, and null never.
    std::vector<std::string> items;
    for (const Json& item : json_at(card, field.name)) items.push_back(as_text(item));
    if (field.name == "reward_tokens" && json_at(card, "reward_model") == "logprob") items.clear();
    section.facts.push_back(code(field.label, joined(items, ", ")));
  }
  return section;
}

Section sampling(const Json& card) {
  Section section{"sampling", "Sampling"};
  for (const FieldInfo& field : chat::param_fields()) {
    section.facts.push_back(
        code(field.name, text_at(json_at(card, "generation_params"), field.name)));
  }
  return section;
}

Section formatter(const Json& card) {
  const Json& formatter = json_at(card, "formatter");
  Section section{"formatter", "Formatter", {{"Preset", name_of(formatter)}}};
  for (const FieldInfo& field : chat::formatter_fields()) {
    // As JSON, so that line breaks and blanks can be seen.
    section.facts.push_back(code(field.name, with(formatter, field.name, [](const Json& value) {
                                   return dump_json(value);
                                 })));
  }
  return section;
}

}  // namespace

std::vector<Section> setting_sections(const Json& card) {
  return {model(card), sampling(card), formatter(card)};
}

}  // namespace paddock::facts
