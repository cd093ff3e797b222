#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "base/strings.h"
#include "cli/files/submission_file.h"
#include "cli/flags/field_flags.h"
#include "domain/chat/fields.h"
#include "domain/facts/facts.h"
#include "domain/protocol/openai/openai.h"
#include "domain/protocol/openai/openai_remote.h"
#include "domain/submission/fields.h"
#include "domain/submission/overrides.h"
#include "server/api/openapi/openapi.h"
#include "server/arena/ratings/variants.h"
#include "server/web/pages/submit_form.h"
#include "server/web/site.h"
#include "support/errors.h"

// Every row of every table, followed to each place that loops over it.
namespace paddock::cli {
namespace {

// A valid value that is not the default.
Json other_value(const FieldInfo& field, const Json& preset) {
  if (field.type == FieldType::Boolean) return preset != true;
  if (field.type == FieldType::Object) return {{"style", "terse"}};
  if (field.is_number()) {
    const double step = field.type == FieldType::Integer ? 1 : 0.25;
    const double number = preset;
    const double other = number + (field.range && number + step > field.range->max ? -step : step);
    return field.type == FieldType::Integer ? Json(static_cast<int>(other)) : Json(other);
  }
  std::string_view text = field.example.empty() ? "org/other" : field.example;
  if (field.input == FieldInput::Hidden) text = "other";
  for (const std::string_view choice : field.choices) {
    if (preset != Json(choice)) text = choice;
  }
  return field.is_list() ? Json::array({text}) : Json(text);
}

struct TableRow {
  const FieldInfo* field;
  std::string holder;  // the object of a submission that holds it, or empty
  std::string schema;
  Json value;

  std::string path() const {
    return (holder.empty() ? "" : holder + ".") + std::string(field->name);
  }

  // The least that can be submitted with this field.
  Json without() const {
    if (holder == "endpoint") return {{"endpoint", {{"url", "http://h/v1"}, {"model", "m"}}}};
    if (field->name == "upload") return {{"model_repo", "folder"}};
    Json body{{"model_repo", "org/model"}};
    if (field->name == "reward_upload") body["reward_model"] = "folder";
    return body;
  }

  Json with() const {
    Json body = without();
    (holder.empty() ? body : body[holder])[field->name] = value;
    return body;
  }
};

std::vector<TableRow> table_rows() {
  std::vector<TableRow> rows;
  const auto add = [&](auto table, const char* holder, const char* schema) {
    for (const auto& field : table) {
      rows.push_back({&field, holder, schema, other_value(field, field.default_value())});
    }
  };
  add(submission::spec_fields(), "", "Submission");
  add(submission::endpoint_fields(), "endpoint", "Endpoint");
  add(chat::param_fields(), "generation_params", "GenerationParams");
  add(chat::formatter_fields(), "formatter", "Templates");
  return rows;
}

TEST(FieldTables, EveryFieldReadsBackAndASecretIsNeverWritten) {
  for (const TableRow& row : table_rows()) {
    SCOPED_TRACE(row.path());
    const submission::Spec spec = submission::read_spec(row.with());
    const Json written = to_json(spec);
    const bool is_secret = row.field->input == FieldInput::Secret;
    EXPECT_EQ(json_at(written, row.path()), is_secret ? Json() : row.value);
    EXPECT_EQ(submission::read_spec(written) == spec, !is_secret);
  }
}

TEST(FieldTables, NoTwoRowsShareANameOrAMember) {
  const std::vector<TableRow> rows = table_rows();
  for (const TableRow& row : rows) {
    // A model and an endpoint both have a tokenizer, which a file spells in one way.
    const FieldInfo* found = submission::find_field(row.field->name);
    EXPECT_TRUE(found == row.field || (row.path() == "tokenizer" && found->type == row.field->type))
        << row.path();
    if (row.field->input == FieldInput::Hidden) continue;  // an upload changes its model's name too
    Json plain = row.without();
    if (row.holder == "formatter") plain["formatter"] = Json::object();
    const Json before = to_json(submission::read_spec(plain));
    const Json after = to_json(submission::read_spec(row.with()));
    for (const TableRow& other : rows) {
      if (&other == &row) continue;
      EXPECT_EQ(json_at(after, other.path()), json_at(before, other.path()))
          << row.path() << " changes " << other.path();
    }
  }
}

TEST(FieldTables, EveryNumberIsRefusedOutsideItsRange) {
  for (TableRow row : table_rows()) {
    if (!row.field->range) continue;
    row.value = row.field->range->min - 1;
    EXPECT_THAT([&] { submission::read_spec(row.with()); },
                fails_with(ErrorKind::Invalid, row.path() + ": must be"));
  }
}

TEST(FieldTables, EveryFieldThatPeopleEnterHasAFlag) {
  for (const TableRow& row : table_rows()) {
    if (row.field->input == FieldInput::Hidden || row.path() == "model_repo") continue;
    const std::string name = replace_all(std::string(row.field->name), "_", "-");
    const std::string flag = (row.holder == "endpoint" ? "--endpoint-" : "--") + name;
    std::vector<std::string> words{"try", row.value == false ? "--no-" + name : flag};
    if (row.value.is_object()) {
      words.push_back(dump_json(row.value));
    } else if (!row.value.is_boolean()) {
      words.push_back(text_at(row.value.front(), ""));
    }

    Json body = row.without();
    const FieldFlags flags(FieldFlags::Set::Submission);
    const Command command{
        .name = "try", .arguments = flags.arguments(), .run = [&](Console&) { flags.apply(body); }};
    EXPECT_EQ(run_command_line({{"Tests", {command}}}, words), 0) << flag;
    EXPECT_EQ(body, row.with()) << flag;
  }
}

TEST(FieldTables, AFileMayQuoteAnyNumberOrSwitch) {
  for (const TableRow& row : table_rows()) {
    if (!row.value.is_number() && !row.value.is_boolean()) continue;
    TableRow quoted = row;
    quoted.value = dump_json(row.value);
    EXPECT_EQ(parse_submission(dump_json(quoted.with()), "file"), row.with());
  }
}

TEST(FieldTables, AFileKeepsATemplatesVariablesAsTheyAre) {
  const Json variables{{"botMood", "Calm"}, {"temperature", "1"}};
  EXPECT_EQ(parse_submission(dump_json({{"Chat Template Kwargs", variables}}), "file"),
            (Json{{"chat_template_kwargs", variables}}));
}

TEST(FieldTables, EveryFieldHasAControlInTheForm) {
  Json data = web::submit_form();
  data.update({{"members", Json::array()}, {"formatter", "formatter"}, {"automatic", ""}});
  const web::Renderer renderer(web::embedded_files());
  std::string form;
  for (const char* part : {"source", "sampling", "formatter", "rest"}) {
    form += renderer.render(fmt::format("parts/submit_{}.html", part), data);
  }
  for (const TableRow& row : table_rows()) {
    EXPECT_TRUE(form.contains(fmt::format("name=\"{}\"", row.path()))) << row.path();
  }
}

TEST(FieldTables, EveryFieldHasItsTypeInOpenApi) {
  const Json schemas = api::api_schemas();
  for (const TableRow& row : table_rows()) {
    const Json& given = json_at(schemas.at(row.schema).at("properties"), row.field->name);
    const Json& schema = given.contains("anyOf") ? given["anyOf"][0] : given;
    EXPECT_EQ(text_at(schema, "type"),
              row.value.is_number_integer() ? "integer" : row.value.type_name())
        << row.path();
  }
}

TEST(FieldTables, EveryNumberTellsVariantsApart) {
  for (const TableRow& row : table_rows()) {
    if (!row.field->is_number()) continue;
    const submission::Spec plain = submission::read_spec(row.without());
    const submission::Spec changed = submission::read_spec(row.with());
    EXPECT_THAT(
        arena::describe_variants(std::array{&plain, &changed}),
        testing::ElementsAre("", fmt::format("{} {}", row.field->name, row.value.get<double>())));
  }
}

TEST(FieldTables, EverySettingShowsAmongTheFactsThatAreCompared) {
  const auto facts_of = [](const Json& body) {
    std::vector<std::string> values;
    for (const facts::Section& section :
         facts::setting_sections(to_json(submission::read_spec(body)))) {
      for (const facts::Fact& fact : section.facts) values.push_back(fact.value);
    }
    return values;
  };
  // The name is the card's title, and the profile stands beside its measured loss.
  const auto elsewhere = std::to_array<std::string_view>({"model_name", "profile"});
  for (const TableRow& row : table_rows()) {
    const FieldInput input = row.field->input;
    if (input == FieldInput::Hidden || input == FieldInput::Secret) continue;
    if (row.holder == "endpoint" || std::ranges::contains(elsewhere, row.field->name)) continue;
    const std::string shown = text_at(row.value.front(), "");
    EXPECT_THAT(facts_of(row.with()), testing::Contains(testing::HasSubstr(shown))) << row.path();
  }
}

TEST(FieldTables, EverySamplerSettingPassesFromAnOpenAiClientToAnEndpoint) {
  using namespace protocol;
  const Json schemas = api::api_schemas();
  for (const chat::ParamField& field : chat::param_fields()) {
    if (!field.is_for_sampler()) continue;
    const Json value = other_value(field, field.default_value());
    Json body{{"prompt", "Once"}, {"dry_multiplier", 1}, {"xtc_probability", 1}};
    body[field.name] = value;
    const ReplyRequest request = parse_openai_request(OpenAiApi::Completions, body, {}).request;
    const Json sent = remote_body(request, "m", Dialect::Extended, LimitName::MaxTokens);
    EXPECT_EQ(json_at(sent, field.name), value) << field.name;
    for (const char* schema : {"ChatCompletionRequest", "CompletionRequest"}) {
      EXPECT_TRUE(schemas.at(schema).at("properties").contains(field.name)) << field.name;
    }
  }
}

TEST(FieldTables, NamingAnotherModelEndsWhatDescribedTheOldOne) {
  const submission::Spec spec = submission::read_spec({{"model_repo", "a/b@v1"},
                                                       {"base", "c/d"},
                                                       {"reward_model", "folder"},
                                                       {"reward_upload", "sent"}});
  const auto overridden = [&](const Json& overrides) {
    return submission::read_spec(with_overrides(spec, overrides));
  };
  EXPECT_EQ(overridden({{"model_repo", "a/b"}, {"reward_model", "folder"}}), spec);
  const submission::Spec other =
      submission::read_spec({{"model_repo", "e/f"}, {"reward_model", "g/h"}});
  EXPECT_EQ(overridden({{"model_repo", "e/f"}, {"reward_model", "g/h"}}), other);
  EXPECT_EQ(overridden({{"model_repo", "e/f"}, {"reward_repo", "g/h"}}), other);
}

}  // namespace
}  // namespace paddock::cli
