#include "domain/submission/fields.h"

#include <algorithm>

#include "base/net/url.h"
#include "domain/chat/fields.h"
#include "domain/chat/prompt_options.h"
#include "domain/protocol/head.h"

namespace paddock::submission {
namespace {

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

void parse_revision(const std::string& text, Spec& spec) {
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
}

constexpr TextCodec<Spec> kRevision{parse_revision,
                                    [](const Spec& spec) { return spec.model.revision; }};

constexpr TextCodec<Spec> kModelRepo{
    [](const std::string& text, Spec& spec) {
      spec.model = spec.upload.empty() ? parse_source(text) : name_of_upload(text);
    },
    [](const Spec& spec) {
      return spec.model.is_folder() ? spec.model.folder.string() : spec.model.repo;
    }};

constexpr TextCodec<Spec> kEngine{
    [](const std::string& text, Spec& spec) {
      spec.engine = protocol::kEngineNames.parse(text).value();
    },
    [](const Spec& spec) { return std::string(to_string(spec.engine)); }};

constexpr TextCodec<Spec> kRewardUpload{
    [](const std::string& text, Spec& spec) { spec.reward.upload = text; },
    [](const Spec& spec) { return spec.reward.upload; }};

constexpr TextCodec<Spec> kRewardModel{
    [](const std::string& text, Spec& spec) {
      const std::string& upload = spec.reward.upload;
      spec.reward = upload.empty() ? parse_reward(text)
                                   : Reward{Reward::Kind::Model, name_of_upload(text), upload};
    },
    [](const Spec& spec) { return to_string(spec.reward); }};

template <typename Record, std::optional<hub::ModelSource> Record::* member>
constexpr TextCodec<Record> kOptionalSource{
    [](const std::string& text, Record& record) { record.*member = parse_source(text); },
    [](const Record& record) { return record.*member ? hub::to_string(*(record.*member)) : ""; }};

void check_url(const std::string& text) {
  if (!text.contains('@') && parse_url(text).query.empty()) return;
  fail(ErrorKind::Invalid,
       "must have no password or query, as the card shows it; name the key in api_key_env");
}

void check_not_empty(const std::string& text) {
  if (text.empty()) fail(ErrorKind::Invalid, "is empty");
}

// The text is not quoted back: it may be the key itself.
void check_variable(const std::string& text) {
  if (text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos) return;
  fail(ErrorKind::Invalid,
       "must be the name of an environment variable in capitals, such as OPENAI_API_KEY, and not "
       "the key");
}

using Group = SpecField::Group;

constexpr size_t kMaxName = 200;
constexpr auto kProfiles = std::to_array<std::string_view>({"q4", "q8", "fp8", "f16"});
constexpr auto kSkippable = std::to_array<std::string_view>({"quality", "safety", "profile"});

// clang-format off
constexpr auto kSpecFields = std::to_array<SpecField>({
    {{"model_name", &Spec::model_name, "Display name", "The name to display, in place of its id",
      {.max_bytes = kMaxName, .value_name = "NAME"}},
     Group::Name},
    {{"upload", &Spec::upload, "", "", {.input = FieldInput::Hidden}},
     Group::Source, "model_repo"},
    {{"model_repo", kModelRepo, "Repository",
      "org/name, a Hugging Face URL, or the path of a folder on the server",
      {.is_required = true, .example = "HuggingFaceTB/SmolLM2-135M-Instruct"}},
     Group::Source},
    {{"revision", kRevision, "Revision", "A branch, tag or commit",
      {.example = "main", .value_name = "R"}},
     Group::Source, "model_repo"},
    {{"profile", &Spec::profile, "Quantization",
      "How finely to quantize: q4 is smallest, f16 unchanged, and fp8 for vLLM",
      {.choices = kProfiles}},
     Group::Source},
    {{"engine", kEngine, "Engine", "What runs it; auto leaves that to the server",
      {.choices = protocol::kEngineNames.names}},
     Group::Source},
    {{"base", kOptionalSource<Spec, &Spec::base>, "Base model",
      "The model to merge a LoRA adapter into, if not the one it names", {.value_name = "MODEL"}},
     Group::Conversion, "model_repo"},
    {{"tokenizer", kOptionalSource<Spec, &Spec::tokenizer>, "Tokenizer",
      "The model whose tokenizer and chat template to use, if not its own",
      {.value_name = "MODEL"}},
     Group::Conversion, "model_repo"},
    {{"fix_mistral_regex", &Spec::fix_mistral_regex, "Fix Mistral regex",
      "Give a Mistral tokenizer Tekken's split pattern"},
     Group::Conversion},
    {{"reward_upload", kRewardUpload, "", "", {.input = FieldInput::Hidden}},
     Group::Reward, "reward_model"},
    {{"reward_model", kRewardModel, "What ranks the candidates",
      "A sequence classifier or trained head that ranks candidates, or builtin, logprob or default",
      {.alias = "reward_repo", .value_name = "MODEL"}},
     Group::Reward},
    {{"reward_tokens", &Spec::reward_tokens, "Reward window",
      "How many of a chat's last tokens the reward model reads",
      {.range = {{.min = 16, .max = 8192}}}},
     Group::Pipeline},
    {{"chat_template_kwargs", &Spec::chat_template_kwargs, "Template variables",
      "A JSON object of variables for the model's own chat template",
      {.max_bytes = chat::kMaxTemplateKwargs, .check = chat::check_template_kwargs,
       .example = R"({"enable_thinking": true})"}},
     Group::Pipeline},
    {{"hf_auth_token", &Spec::hub_token, "Hugging Face token",
      "For a private model, and erased when the pipeline ends",
      {.input = FieldInput::Secret, .value_name = "TOKEN"}},
     Group::Pipeline},
    {{"hardware_profile", &Spec::hardware_profile, "Hardware profile",
      "What its workers run on, in a cluster", {.max_bytes = kMaxName, .value_name = "NAME"}},
     Group::Pipeline},
    {{"skip", &Spec::skip, "Stages to skip", "Stages to leave out",
      {.choices = kSkippable, .value_name = "STAGE,..."}},
     Group::Pipeline},
});

constexpr auto kEndpointFields = std::to_array<RecordField<Endpoint>>({
    {"url", &Endpoint::url, "URL", "Of any OpenAI-compatible server, such as http://host:8000/v1",
     {.check = check_url, .is_required = true, .example = "http://127.0.0.1:8080/v1",
      .value_name = "URL"}},
    {"model", &Endpoint::model, "Its name there", "The name that it knows the model by",
     {.max_bytes = kMaxName, .check = check_not_empty, .is_required = true,
      .example = "a name from that server's /v1/models", .value_name = "NAME"}},
    {"api_key_env", &Endpoint::api_key_env, "Key variable",
     "The variable, on Paddock's server, that holds its key",
     {.check = check_variable, .example = "OPENAI_API_KEY", .value_name = "VAR"}},
    {"tokenizer", kOptionalSource<Endpoint, &Endpoint::tokenizer>, "Tokenizer",
     "A model with the same tokenizer, for exact truncation",
     {.example = "org/name", .value_name = "MODEL"}},
});
// clang-format on

}  // namespace

bool SpecField::applies_to(Kind kind) const {
  if (group == Group::Source || group == Group::Conversion) return kind == Kind::Basic;
  return group == Group::Name || kind != Kind::Blend;
}

std::span<const SpecField> spec_fields() { return kSpecFields; }

std::span<const RecordField<Endpoint>> endpoint_fields() { return kEndpointFields; }

const FieldInfo* find_field(std::string_view name) {
  const FieldInfo* found = nullptr;
  const auto look_in = [&](auto table) {
    const auto row = std::ranges::find(table, name, &FieldInfo::name);
    if (row != table.end()) found = &*row;
  };
  look_in(spec_fields());
  look_in(endpoint_fields());
  look_in(chat::param_fields());
  look_in(chat::formatter_fields());
  return found;
}

Reward parse_reward(std::string_view text) {
  if (text == "default") return {};
  if (text == "logprob") return {.kind = Reward::Kind::Logprob};
  const size_t at = text.find('@');
  if (text.substr(0, at) != protocol::kBuiltinRanker) {
    return {.kind = Reward::Kind::Model, .model = parse_source(text)};
  }
  const std::string revision(at == std::string_view::npos ? "" : text.substr(at + 1));
  if (at != std::string_view::npos && !hub::is_commit(revision)) {
    fail(ErrorKind::Invalid, "a revision of the built-in ranker has 40 digits, as on a card");
  }
  return {.kind = Reward::Kind::Model,
          .model = {.repo = std::string(protocol::kBuiltinRanker), .revision = revision}};
}

}  // namespace paddock::submission
