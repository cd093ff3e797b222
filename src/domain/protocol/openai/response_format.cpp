#include "domain/protocol/openai/response_format.h"

#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "base/strings.h"

namespace paddock::protocol {
namespace {

Json any_object() { return {{"type", "object"}}; }

// vLLM takes a schema as text too.
std::optional<Json> read_schema(FieldReader& fields, std::string_view name) {
  const Json* given = fields.find(name);
  if (given == nullptr) return std::nullopt;
  if (dump_json(*given).size() > kMaxSchemaBytes) {
    fields.complain(name, fmt::format("is longer than {} bytes; shorten it", kMaxSchemaBytes));
    return std::nullopt;
  }
  Json schema = given->is_string() ? parse_if_json(given->get_ref<const std::string&>()) : *given;
  if (schema.is_object()) return schema;
  fields.complain(name, "expected a JSON Schema as an object, got " + excerpt(dump_json(*given)));
  return std::nullopt;
}

std::optional<Json> read_openai_format(FieldReader format) {
  std::string type = "text";
  format.read("type", type);
  FieldReader described = format.nested("json_schema");
  std::optional<Json> schema = read_schema(described, "schema").or_else([&] {
    return read_schema(format, "schema");  // where llama-server has it
  });
  if (type == "json_object") return schema.value_or(any_object());
  if (type == "json_schema") {
    if (described.find("schema") == nullptr && format.find("schema") == nullptr) {
      described.complain("schema", "is required");
    }
  } else if (type != "text" || schema) {
    format.complain("type", fmt::format("must be json_schema, json_object, or text with no schema, "
                                        "not '{}'",
                                        excerpt(type)));
  }
  return schema;
}

std::optional<Json> read_vllm_format(FieldReader outputs) {
  for (const char* name : {"choice", "grammar", "regex", "structural_tag", "whitespace_pattern",
                           "disable_additional_properties"}) {
    const Json* given = outputs.find(name);
    if (given == nullptr || *given == false) continue;
    outputs.complain(name, "is not supported; describe the reply with a JSON Schema");
  }
  bool is_object = false;
  outputs.read("json_object", is_object);
  return read_schema(outputs, "json").or_else([&] {
    return is_object ? std::optional(any_object()) : std::nullopt;
  });
}

}  // namespace

void read_response_format(FieldReader& fields, ReplyRequest& request) {
  bool has_schema = false;
  for (const std::optional<Json>& schema :
       {read_openai_format(fields.nested("response_format")),
        read_vllm_format(fields.nested("structured_outputs")), read_schema(fields, "guided_json"),
        read_schema(fields, "json_schema")}) {
    if (!schema) continue;
    if (std::exchange(has_schema, true)) {
      fields.complain("response_format", "is given under two names; send one of them");
    }
    request.json_schema = ObjectText(*schema);
    request.params.stopping_words.emplace();
    request.params.trim_to_sentence = false;
  }
}

void check_response_format(FieldReader& fields, const ReplyRequest& request) {
  if (!request.json_schema) return;
  for (const auto& [name, is_set] :
       {std::pair("ignore_eos", request.ignore_eos),
        std::pair("continue_final_message", request.prompt_options.continues_last_turn)}) {
    if (is_set) fields.complain(name, "does not go with response_format; leave out one of them");
  }
}

Json response_format_for(const ObjectText& schema) {
  const Json json = schema.json();
  if (json == any_object()) return {{"type", "json_object"}};
  return {{"type", "json_schema"}, {"json_schema", {{"name", "reply"}, {"schema", json}}}};
}

}  // namespace paddock::protocol
