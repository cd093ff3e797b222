#include "domain/protocol/openai/chat_fields.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <array>
#include <set>

#include "base/encoding/unicode.h"
#include "base/json/json_values.h"
#include "base/strings.h"
#include "domain/chat/fields.h"

namespace paddock::protocol {
namespace {

using chat::Formatter;

// The model's own chat template leaves no place for ours.
bool applies_to(const Formatter& formatter, const FieldInfo& field) {
  return formatter.kind != Formatter::Kind::Model || field.type != FieldType::Text;
}

// False if the field is absent.
bool for_each_object(FieldReader& fields, std::string_view name,
                     const std::function<void(FieldReader&)>& read) {
  const Json* list = fields.find(name);
  if (list == nullptr) return false;
  if (!list->is_array()) {
    fields.complain(name, "expected a list, got " + excerpt(dump_json(*list)));
    return true;
  }
  for (size_t i = 0; i < list->size(); ++i) {
    FieldReader item((*list)[i], fields.problems(), fmt::format("{}[{}]", fields.path_of(name), i));
    read(item);
  }
  return true;
}

std::string read_content(FieldReader& message) {
  const Json* content = message.find("content");
  std::string text;
  if (content == nullptr || !content->is_array()) {
    message.read("content", text);
    return text;
  }
  std::vector<std::string> parts;
  for_each_object(message, "content", [&](FieldReader& part) {
    std::string type = "text";
    part.read("type", type);
    if (type == "text" || type == "refusal") {
      part.require(type, parts.emplace_back());
    } else {
      part.complain("type", fmt::format("'{}' is not supported; send text only", excerpt(type)));
    }
  });
  return fmt::format("{}", fmt::join(parts, "\n"));
}

void check_sender(FieldReader& fields, std::string_view field, std::string_view name) {
  if (name.size() <= chat::kMaxSenderName) return;
  fields.complain(field, fmt::format("a sender's name may have {} bytes, and '{}' has more",
                                     chat::kMaxSenderName, excerpt(name)));
}

// Many apps leave user_name out, and then a lone sender is the user by whatever name.
bool is_group_chat(const chat::Conversation& conversation, bool has_user_name) {
  std::set<std::string> people;
  if (has_user_name) people.insert(case_folded(trim(conversation.user_name)));
  return std::ranges::any_of(conversation.messages, [&](const chat::Message& message) {
    if (!message.name.empty()) people.insert(case_folded(trim(message.name)));
    return people.size() > 1;
  });
}

// False if the field is absent.
bool read_history(FieldReader& fields, chat::Conversation& conversation, bool has_user_name) {
  const bool is_given = for_each_object(fields, "chat_history", [&](FieldReader& entry) {
    chat::Message& message = conversation.messages.emplace_back();
    entry.require("sender", message.name);
    entry.require("message", message.text);
    message.role = conversation.role_of(message.name);
    if (message.role == chat::Role::Assistant) message.name.clear();
    // Chaiverse's client calls the user so, whatever user_name says.
    if (to_lower(message.name) == "user") message.name = conversation.user_name;
  });
  const bool keeps_names = is_group_chat(conversation, has_user_name);
  for (chat::Message& message : conversation.messages) {
    if (!keeps_names) message.name.clear();
    check_sender(fields, "chat_history", message.name);
  }
  return is_given;
}

chat::Message read_message(FieldReader& fields) {
  chat::Message message{.text = read_content(fields)};
  if (fields.read("name", message.name)) check_sender(fields, "name", message.name);
  if (std::string name; fields.require("role", name)) {
    if (const auto role = chat::parse_role(name)) {
      message.role = *role;
    } else {
      fields.complain("role", fmt::format("must be system, developer, user or assistant, not '{}'",
                                          excerpt(name)));
    }
  }
  if (const Json* calls = fields.find("tool_calls"); calls != nullptr && !calls->empty()) {
    fields.complain("tool_calls", "tool calling is not supported; send text only");
  }
  return message;
}

// The switch for thinking has several names, and a new setting replaces the old under any of them.
void lay_over(Json& kwargs, const Json& given) {
  constexpr std::array kSwitches{"enable_thinking", "thinking", "thinking_budget"};
  if (std::ranges::any_of(kSwitches, [&](const char* name) { return given.contains(name); })) {
    for (const char* name : kSwitches) kwargs.erase(name);
  }
  kwargs.update(given);
}

Formatter read_preset(FieldReader& fields, std::string_view name) {
  std::string preset;
  if (!fields.read(name, preset)) return chat::own_templates();
  if (auto formatter = chat::find_preset(preset)) return *std::move(formatter);
  fields.complain(name, fmt::format("'{}' is not one of the presets ({}){}", excerpt(preset),
                                    fmt::join(chat::preset_names(), ", "),
                                    did_you_mean(preset, chat::preset_names())));
  return chat::own_templates();
}

}  // namespace

chat::Conversation read_conversation(FieldReader& fields) {
  chat::Conversation conversation;
  fields.read("memory", conversation.memory);
  fields.read("prompt", conversation.prompt);
  fields.read("bot_name", conversation.bot_name);
  const bool has_user_name = fields.read("user_name", conversation.user_name);
  const bool has_history = read_history(fields, conversation, has_user_name);
  const bool has_messages = for_each_object(fields, "messages", [&](FieldReader& message) {
    conversation.messages.push_back(read_message(message));
  });
  if (has_history && has_messages) fields.complain("messages", "give it or chat_history, not both");
  return conversation;
}

void read_prompt_options(FieldReader& fields, const chat::Conversation& conversation,
                         chat::PromptOptions& options) {
  static constexpr FieldInfo kKwargs{
      {.max_bytes = chat::kMaxTemplateKwargs, .check = chat::check_template_kwargs},
      "chat_template_kwargs",
      FieldType::Object};
  Json kwargs = options.template_kwargs.json();
  if (std::string effort; fields.read("reasoning_effort", effort)) {
    lay_over(kwargs, {{"enable_thinking", effort != "none"}});
    if (effort != "none") kwargs["reasoning_effort"] = excerpt(effort);
  }
  kKwargs.read_value(fields, [&](const Json& given) { lay_over(kwargs, given); });
  options.template_kwargs = ObjectText(kwargs);

  bool& continues = options.continues_last_turn;
  fields.read("continue_final_message", continues);
  const auto& messages = conversation.messages;
  if (continues && (messages.empty() || messages.back().role != chat::Role::Assistant)) {
    fields.complain("continue_final_message", "needs a last message that is the assistant's");
  }
  if (const Json* listed = fields.find("messages");
      continues && listed != nullptr && !listed->empty() &&
      !text_member(listed->back(), "reasoning_content").empty()) {
    fields.complain("continue_final_message",
                    "cannot keep that message's reasoning_content; put the thought, with its "
                    "marks, in its content");
  }
  if (bool adds = false; fields.read("add_generation_prompt", adds) && adds == continues) {
    fields.complain("add_generation_prompt",
                    "must be the opposite of continue_final_message; leave it out");
  }
}

void read_formatter(FieldReader& fields, std::string_view name, Formatter& formatter) {
  const Json* given = fields.find(name);
  if (given == nullptr) return;
  if (given->is_string()) {
    formatter = read_preset(fields, name);
    return;
  }
  FieldReader parts = fields.nested(name);
  const Formatter start = formatter = read_preset(parts, "preset");
  for (const auto& field : chat::formatter_fields()) {
    if (applies_to(formatter, field)) {
      field.read(parts, formatter);
    } else if (parts.find(field.name) != nullptr) {
      parts.complain(field.name, "the preset 'model' has no templates; leave out one or the other");
    }
  }
  parts.refuse_unknown();
  if (formatter != start) formatter.preset.clear();
  chat::validate(formatter, fields.problems(), fields.path_of(name) + ".");
}

void read_generation_params(FieldReader& fields, chat::GenerationParams& params) {
  FieldReader given = fields.nested("generation_params");
  for (const chat::ParamField& field : chat::param_fields()) field.read(given, params);
  given.refuse_unknown();
  chat::validate(params, fields.problems(), fields.path_of("generation_params."));
}

Json to_json(const chat::Conversation& conversation) {
  Json messages = Json::array();
  for (const chat::Message& message : conversation.messages) {
    messages.push_back({{"role", chat::to_string(message.role)}, {"content", message.text}});
    if (!message.name.empty()) messages.back()["name"] = message.name;
  }
  return {{"memory", conversation.memory},
          {"prompt", conversation.prompt},
          {"bot_name", conversation.bot_name},
          {"user_name", conversation.user_name},
          {"messages", std::move(messages)}};
}

Json to_json(const Formatter& formatter) {
  if (formatter.kind == Formatter::Kind::Default) return nullptr;
  Json json;
  if (!formatter.preset.empty()) json["preset"] = formatter.preset;
  if (formatter.kind == Formatter::Kind::Model) json["preset"] = "model";
  for (const auto& field : chat::formatter_fields()) {
    if (applies_to(formatter, field)) json[field.name] = field.value_in(formatter);
  }
  return json;
}

Json to_json(const chat::GenerationParams& params) {
  Json json;
  for (const chat::ParamField& field : chat::param_fields()) {
    json[field.name] = field.value_in(params);
  }
  return json;
}

}  // namespace paddock::protocol
