#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <set>

#include "base/json/field_reader.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "domain/protocol/openai/chat_fields.h"
#include "domain/submission/card.h"
#include "domain/submission/reward_fields.h"
#include "domain/submission/spec.h"

namespace paddock::submission {
namespace {

constexpr size_t kMaxName = 200;
constexpr size_t kMaxLine = 4096;
constexpr size_t kMaxMembers = 64;
constexpr size_t kMaxPins = 16;
constexpr double kHeaviestWeight = 1e9;
const std::array<std::string, 3> kProfiles{"q4", "q8", "f16"};
const std::array<std::string, 3> kSkippable{"quality", "safety", "profile"};

// Text that may go in a header, a command's argument or a table's cell.
bool read_line(FieldReader& fields, std::string_view name, std::string& value,
               size_t max_bytes = kMaxLine) {
  std::string text;
  if (!fields.read(name, text)) return false;
  text = std::string(trim(text));
  if (text.size() > max_bytes) {
    fields.complain(name, fmt::format("is longer than {} bytes", max_bytes));
  } else if (std::ranges::any_of(text, [](unsigned char it) { return it < ' ' || it == 0x7F; })) {
    fields.complain(name, "must be one line, without control characters");
  } else {
    value = std::move(text);
    return true;
  }
  return false;
}

void check_choice(FieldReader& fields, std::string_view name, const std::string& value,
                  std::span<const std::string> choices) {
  if (std::ranges::contains(choices, value)) return;
  fields.complain(name, fmt::format("'{}' is not one of {}{}", excerpt(value),
                                    fmt::join(choices, ", "), did_you_mean(value, choices)));
}

// Gives the field's text to `parse`, and notes what that throws.
void parse_field(FieldReader& fields, std::string_view name,
                 const std::function<void(const std::string&)>& parse) {
  std::string text;
  if (!read_line(fields, name, text)) return;
  try {
    parse(text);
  } catch (const Error& error) {
    fields.complain(name, error.what());
  }
}

void require(FieldReader& fields, std::string_view name, std::string_view example) {
  if (fields.find(name) == nullptr) {
    fields.complain(name, fmt::format("is required, such as {}", example));
  }
}

// A relative path would mean one thing to the submitter and another to the server.
hub::ModelSource parse_source(std::string_view text) {
  if (!text.starts_with('/')) return hub::parse_repo(text);
  Path folder = Path(text).lexically_normal();
  if (!folder.has_filename()) folder = folder.parent_path();
  return {.repo = folder.filename().string(), .folder = folder};
}

hub::ModelSource name_of_upload(const std::string& text) {
  if (text.empty() || text.contains('/')) {
    fail(ErrorKind::Invalid, "with an upload this is the folder's name, without slashes");
  }
  return {.repo = text};
}

void read_pins(FieldReader& fields, hub::Pins& pins) {
  const Json* given = fields.find("pins");
  if (given == nullptr) return;
  const auto is_pin = [](const auto& pin) {
    return pin.key().size() <= kMaxLine && pin.value().is_string() &&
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

void read_model(FieldReader& fields, Spec& spec) {
  read_line(fields, "upload", spec.upload);
  require(fields, "model_repo", "HuggingFaceTB/SmolLM2-135M-Instruct");
  parse_field(fields, "model_repo", [&](const std::string& text) {
    spec.model = spec.upload.empty() ? parse_source(text) : name_of_upload(text);
  });
  parse_field(fields, "revision", [&](const std::string& text) {
    if (text.empty() || !spec.upload.empty()) return;
    if (spec.model.is_folder()) {
      // A hash holds the folder to that content. A branch stands for whatever it holds now.
      spec.pins.erase(spec.model.folder);
      if (hub::is_commit(text)) spec.pins[spec.model.folder] = text;
      return;
    }
    if (!spec.model.revision.empty() && spec.model.revision != text) {
      fail(ErrorKind::Invalid, "model_repo names '{}' already; give it once", spec.model.revision);
    }
    spec.model.revision = hub::parse_repo("org/name@" + text).revision;
  });
  if (fields.read("profile", spec.profile)) {
    check_choice(fields, "profile", spec.profile, kProfiles);
  }
  parse_field(fields, "base", [&](const std::string& text) { spec.base = parse_source(text); });
  fields.read("fix_mistral_regex", spec.fix_mistral_regex);
}

void read_endpoint(FieldReader fields, Endpoint& endpoint) {
  require(fields, "url", "http://127.0.0.1:8080/v1");
  parse_field(fields, "url", [&](const std::string& text) {
    if (text.contains('@') || !parse_url(text).query.empty()) {
      fail(ErrorKind::Invalid,
           "must have no password or query, as the card shows it; name the key in api_key_env");
    }
    endpoint.url = text;
  });
  require(fields, "model", "a name from that server's /v1/models");
  if (read_line(fields, "model", endpoint.model, kMaxName) && endpoint.model.empty()) {
    fields.complain("model", "is empty");
  }
  parse_field(fields, "api_key_env", [&](const std::string& text) {
    // The text is not quoted back: it may be the key itself.
    if (text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != std::string::npos) {
      fail(ErrorKind::Invalid,
           "must be the name of an environment variable in capitals, such as OPENAI_API_KEY, and "
           "not the key");
    }
    endpoint.api_key_env = text;
  });
  parse_field(fields, "tokenizer",
              [&](const std::string& text) { endpoint.tokenizer = parse_source(text); });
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
    return it.is_number() && it.get<double>() > 0 && it.get<double>() <= kHeaviestWeight;
  };
  if (!weights->is_array() || weights->size() != members.size() ||
      !std::all_of(weights->begin(), weights->end(), is_weight)) {
    fields.complain("weights", fmt::format("expected {} numbers above 0 and up to {:.0f}",
                                           members.size(), kHeaviestWeight));
    return;
  }
  for (size_t i = 0; i < members.size(); ++i) members[i].weight = (*weights)[i];
}

void read_settings(FieldReader& fields, Spec& spec) {
  read_reward(fields, spec.reward);
  protocol::read_formatter(fields, "reward_formatter", spec.reward_formatter);
  protocol::read_formatter(fields, "formatter", spec.formatter);
  protocol::read_generation_params(fields, spec.params);
  read_line(fields, "hf_auth_token", spec.hub_token);
  read_line(fields, "hardware_profile", spec.hardware_profile, kMaxName);
  fields.read("skip", spec.skip);
  for (const std::string& stage : spec.skip) check_choice(fields, "skip", stage, kSkippable);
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
  read_line(fields, "model_name", spec.model_name, kMaxName);
  if (fields.find("submissions") == nullptr) read_pins(fields, spec.pins);
  if (fields.find("submissions") != nullptr) {
    spec.kind = Kind::Blend;
    read_blend(fields, spec.members);
  } else if (fields.find("endpoint") != nullptr) {
    spec.kind = Kind::Endpoint;
    read_endpoint(fields.nested("endpoint"), spec.endpoint);
    for (const std::string_view name : {"model_repo", "revision", "profile"}) {
      if (fields.find(name) != nullptr) fields.complain(name, "does not go with an endpoint");
    }
  } else {
    read_model(fields, spec);
  }
  if (spec.kind != Kind::Blend) read_settings(fields, spec);
  fields.refuse_unknown();
  problems.raise("submission");
  return spec;
}

}  // namespace

Reward parse_reward(std::string_view text) {
  if (text == "default") return {};
  if (text == "logprob") return {.kind = Reward::Kind::Logprob};
  return {.kind = Reward::Kind::Model, .model = parse_source(text)};
}

void read_reward(FieldReader& fields, Reward& reward) {
  std::string upload;
  read_line(fields, "reward_upload", upload);
  if (fields.find("reward_model") != nullptr && fields.find("reward_repo") != nullptr) {
    fields.complain("reward_repo", "is another name for reward_model; give one of them");
  }
  for (const std::string_view name : {"reward_repo", "reward_model"}) {
    parse_field(fields, name, [&](const std::string& text) {
      reward = upload.empty() ? parse_reward(text)
                              : Reward{Reward::Kind::Model, name_of_upload(text), upload};
    });
  }
  if (reward.upload != upload) fields.complain("reward_upload", "needs a name in reward_model");
}

Spec read_spec(const Json& body) {
  return body.contains("submission_id") ? read_fields(submission_in_card(body)) : read_fields(body);
}

}  // namespace paddock::submission
