#include "model/text/prompt/chat_template.h"

#include "model/text/prompt/history_repair.h"
#include "model/text/prompt/template_lint.h"
#include "model/text/toy_tokenizer.h"
#include "support/errors.h"

namespace paddock::text {
namespace {

using chat::Message;
using chat::Role;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string render(const std::string& source, const std::vector<Message>& messages = {}) {
  return render_with_repairs(ChatTemplate(source, ToyModel().write()), messages, true);
}

TEST(ChatTemplate, TheFileWinsOverTheSettingsAndAListGivesItsDefault) {
  ToyModel model;
  EXPECT_EQ(find_chat_template(model.write()), std::nullopt);
  model.put("chat_template.json", R"({"chat_template": "processor's"})");
  EXPECT_EQ(find_chat_template(model.write()), "processor's");
  model.settings["chat_template"] = Json::parse(
      R"([{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "listed"}])");
  EXPECT_EQ(find_chat_template(model.write()), "listed");
  model.put("chat_template.jinja", "file");
  EXPECT_EQ(find_chat_template(model.write()), "file");
}

TEST(ChatTemplate, HasWhatTransformersGivesATemplate) {
  EXPECT_EQ(render("{{ bos_token }}{{ eos_token }}{{ pad_token }}{{ tools is none }}"),
            "<s></s>True");
  EXPECT_EQ(render("  {% if true %}\r\n{{ ' a b '.strip().split(' ')[-1] }}{% endif %}\n"), "b");
  EXPECT_EQ(render("a {%- generation -%} b {%endgeneration%}c"), "ab c");
  EXPECT_EQ(render(R"({{ ["<'é&>", '\\u003c'] | tojson(ensure_ascii=False) }})"),
            R"(["<'é&>", "\\u003c"])");
  EXPECT_EQ(render("{{ tools is iterable }} {{ [] is iterable }} {{ '' is sequence }}"),
            "False True True");
  EXPECT_THAT(render("{{ strftime_now('%d %b %Y') }}"),
              testing::MatchesRegex("[0-9]{2} [A-Z][a-z]{2} 2[0-9]{3}"));
}

TEST(ChatTemplate, ARefusalOrASyntaxErrorIsPassedOn) {
  EXPECT_THAT([] { render("{{ raise_exception('no thanks') }}"); },
              fails_with(ErrorKind::Invalid, "no thanks"));
  EXPECT_THAT([] { render("{% for %}"); }, fails_with(ErrorKind::Invalid, "does not parse"));
}

TEST(ChatTemplate, CannotUseUpTimeMemoryOrTheStack) {
  const std::string loops = "{% for i in range(99999) %}{% for j in range(99999) %}";
  const std::string ends = "{% endfor %}{% endfor %}";
  const std::vector<std::string> sources = {
      loops + ends,
      "{% set n = namespace(s='x') %}" + loops + "{% set n.s = n.s ~ n.s %}" + ends,
      "{% set n = namespace(s=[]) %}" + loops + "{% set n.s = [[[[[[[[n.s]]]]]]]] %}" + ends,
      "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
      "{% include 'template' %}",
      "{{ " + std::string(50000, '(') + "1" + std::string(50000, ')') + " }}"};
  for (const std::string& source : sources) {
    const ChatTemplate chat_template(source, ToyModel().write());
    EXPECT_THAT([&] { chat_template.render({}, true); },
                fails_with(ErrorKind::Invalid, "chat template"));
  }
}

const std::vector<Message> kOpensWithTheBot = {
    {Role::System, "S"}, {Role::Assistant, "A"}, {Role::User, "U"}, {Role::User, "V"}};
const std::string kListing = "{% for m in messages %}[{{ m.role[0] }}:{{ m.content }}]{% endfor %}";

std::string insisting_on_turns(int first) {
  return fmt::format("{{% for m in messages[{}:] %}}", first) +
         "{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}{{ raise_exception('alternate') }}"
         "{% endif %}{% endfor %}" +
         kListing;
}

TEST(HistoryRepair, IsLeftOutForATemplateThatTakesAnything) {
  EXPECT_EQ(render(kListing, kOpensWithTheBot), "[s:S][a:A][u:U][u:V]");
}

TEST(HistoryRepair, MakesTurnsAlternateForATemplateThatInsists) {
  EXPECT_EQ(render(insisting_on_turns(1), kOpensWithTheBot), "[s:S][u:...][a:A][u:U\n\nV]");
}

TEST(HistoryRepair, GivesTheUserASystemMessageThatWouldBeRefusedOrIgnored) {
  EXPECT_EQ(render(insisting_on_turns(0), kOpensWithTheBot), "[u:S][a:A][u:U\n\nV]");
  EXPECT_EQ(render("{% for m in messages if m.role != 'system' %}[{{ m.content }}]{% endfor %}",
                   {{Role::System, "S"}, {Role::User, "U"}}),
            "[S\n\nU]");
}

TEST(TemplateLint, FindsNothingInThePresets) {
  const PromptBuilder model(ToyModel().write());
  for (const std::string_view name : {"pygmalion", "vicuna", "chatml"}) {
    EXPECT_THAT(lint_formatter(*chat::find_preset(name), {{std::string("\n")}}, &model), IsEmpty());
  }
}

TEST(TemplateLint, NamesEachSlip) {
  const PromptBuilder model(ToyModel().write());
  chat::Formatter formatter = chat::own_templates();
  formatter.memory_template = "<|system|>{memroy}\\n";
  formatter.response_template = "<|im_start|>{bot_name}: ";
  EXPECT_THAT(lint_formatter(formatter, {}, &model),
              ElementsAre(HasSubstr("never sees the persona"), HasSubstr("did you mean '{memory}'"),
                          HasSubstr("backslash"), HasSubstr("ends with a space"),
                          HasSubstr("no token for <|system|>, which"), HasSubstr("may run on")));
}

TEST(TemplateLint, ChecksTheModelsOwnTemplateToo) {
  ToyModel model;
  model.settings["chat_template"] = kChatMl;
  const auto lint = [&] {
    const PromptBuilder builder(model.write());
    return lint_formatter(*chat::find_preset("model"), {}, &builder);
  };
  EXPECT_THAT(lint(), IsEmpty());
  model.settings["chat_template"] = "{% for m in messages %}{{ m.content }} END {% endfor %}";
  EXPECT_THAT(lint(), ElementsAre(HasSubstr("ends with \" END ")));
  model.settings["chat_template"] = "{{ messages[-1].content }}";
  EXPECT_THAT(lint(), ElementsAre(HasSubstr("leaves messages out")));
}

}  // namespace
}  // namespace paddock::text
