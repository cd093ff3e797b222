#include "server/web/pages/submit_form.h"

#include "base/enum_names.h"
#include "domain/chat/fields.h"
#include "domain/protocol/openai/chat_fields.h"
#include "domain/submission/fields.h"

namespace paddock::web {
namespace {

std::string_view control_type(const FieldInfo& field) {
  if (field.input == FieldInput::Hidden) return "hidden";
  if (field.input == FieldInput::Secret) return "password";
  if (!field.choices.empty()) return field.is_list() ? "checkboxes" : "select";
  if (field.is_list()) return "lines";
  if (field.is_number()) return "number";
  return field.type == FieldType::Boolean ? "checkbox" : "text";
}

Json control_of(const FieldInfo& field, std::string_view path = "") {
  Json control{{"name", fmt::format("{}{}", path, field.name)},
               {"label", field.label},
               {"hint", field.help_with_range() + "."},
               {"type", control_type(field)},
               {"choices", field.choices},
               {"whole", !field.is_number()}};
  if (!field.example.empty()) control["placeholder"] = field.example;
  if (field.input == FieldInput::Escaped) control["kind"] = "escaped";
  return control;
}

}  // namespace

Json submit_form() {
  constexpr auto kGroups = enum_names<submission::SpecField::Group>("name", "source", "conversion",
                                                                    "reward", "pipeline");
  Json form{{"defaults", to_json(submission::Spec())}};
  for (const std::string& preset : chat::preset_names()) {
    form["formatters"][preset] = protocol::to_json(chat::find_preset(preset).value());
  }
  Json& controls = form["controls"];
  for (const submission::SpecField& field : submission::spec_fields()) {
    controls[kGroups.of(field.group)].push_back(control_of(field));
  }
  for (const FieldInfo& field : submission::endpoint_fields()) {
    controls["endpoint"].push_back(control_of(field, "endpoint."));
  }
  for (const FieldInfo& field : chat::param_fields()) {
    const char* list = field.name == "stopping_words" ? "stopping" : "sampling";
    controls[list].push_back(control_of(field, "generation_params."));
  }
  for (const FieldInfo& field : chat::formatter_fields()) {
    controls[field.type == FieldType::Text ? "templates" : "truncation"].push_back(
        control_of(field));
  }
  return form;
}

}  // namespace paddock::web
