#include "base/formats/document.h"

#include <nlohmann/json.hpp>

#include "base/formats/loose_json.h"
#include "support/errors.h"

namespace paddock {
namespace {

Json document(std::string_view text) {
  return parse_document(text, "d", [](std::string_view key) { return key == "model_name"; });
}

TEST(Document, ReadsTheSameHoweverItWasTyped) {
  const Json clean = Json::parse(R"({"Model Name": "7", "more": {"k": 1, "urls": ["a://b#c"]}})");
  for (const char* text : {
           "Model Name: 7\nmore:\n  k: 1\n  urls:\n    - a://b#c\n",
           "Model Name:\t7\nmore:\n  k:\t1\n  urls:\n    - a://b#c\n",
           "{\n\t\"Model Name\":\u00A07,\n\u00A0\"more\": {k: 1, urls: ['a://b#c']}} # it's ours",
           "\n```yaml\nModel Name: 7\nmore: {k: 1, urls: ['a://b#c']}\n```\nAnything else?",
           R"(// ours
              {"Model Name": 7, /* " */ "more": {"k": 1, "urls": ["a://b#c",],},})",
           R"([{"Model Name": "7", "more": {"k": 1, "urls": ["a://b#c"]}}])",
           "{'Model Name': 7, 'more': {'k': 1, 'urls': ('a://b#c',)}}",
           "{Model Name: 7, more: {k: 1, urls: ['a://b#c']}}",
       }) {
    EXPECT_EQ(document(text), clean) << text;
  }
  EXPECT_TRUE(document("# nothing yet\n").is_null());
}

TEST(Document, TextKeepsItsOwnTabsSpacesAndQuotes) {
  EXPECT_EQ(document("a:\n  b: |\n    one:\u00A01\n\n    \ttwo\n  c: 2\n"),
            Json::parse(R"({"a": {"b": "one:\u00A01\n\n\ttwo\n", "c": 2}})"));
  EXPECT_EQ(document("a: \"“x”:\u00A0y\"\nb: [”]\nc: it’s “so”"),
            Json::parse(R"({"a": "“x”:\u00A0y", "b": ["”"], "c": "it’s “so”"})"));
}

TEST(Document, WhatIsUnclearIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"\nOur settings\nport: 1", "line 2: expected 'name: value', not 'Our settings'"},
      {"a: 1\nwords: [“\\n”]", "line 2: a quote is curly"},
      {"{“a”: 1}", "curly quotes"},
      {"a: “{bot_name}: {message}”", "curly quotes"},
      {"a:\n  b: 1\n\tc: 2", "line 3: YAML cannot be indented with tabs"},
      {"a:\n\tb: 1", "line 2: YAML cannot be indented with tabs"},
      {"a:\n\u00A0\u00A0b: 1", "line 2: a space is not a plain one (it has non-breaking spaces"},
      {"a:\n  b:\u00A01", "non-breaking spaces"},
      {"a:\n  -\u00A0b", "non-breaking spaces"},
      {R"({"a": NaN})", "a number is not finite"},
      {"{\"a\":\n\"C:\\data\"}", "line 2: a backslash must be doubled"},
      {"{\"a\": 1}\n{\"a\": 2}", "more text follows the value, on line 2"},
      {"{\"a\": " + std::string(100'000, '['), "nests too deeply"},
      {R"({"a": {"b": 1}, "c": {"b": 1, "d": [], "d": 2}})", "'d' is given twice"},
      {"{\"a\": 1,\n\"b\": [", "is not valid JSON: parse error at line 2"}};
  for (const auto& [text, words] : faults) {
    EXPECT_THAT([&] { document(text); }, fails_with(ErrorKind::Invalid, words)) << text;
  }
}

TEST(FieldName, HasOneSpelling) {
  for (const char* typed : {"top_k", "Top K", "TOP-K", "topK", " top\u00A0k "}) {
    EXPECT_EQ(field_name(typed), "top_k");
  }
}

TEST(TypedNumber, ACommaIsAPointUnlessItCouldGroupThousands) {
  EXPECT_EQ(parse_typed_number(" +1,5 "), 1.5);
  EXPECT_EQ(parse_typed_number("0,125"), 0.125);
  EXPECT_EQ(parse_typed_number("-2.5"), -2.5);
  for (const char* text : {"1,024", "1,024,000", "1,024.5", "1.024,5", "", ",", "+-1", "nan"}) {
    EXPECT_EQ(parse_typed_number(text), std::nullopt) << text;
  }
}

TEST(LooseJson, KnowsPythonsEscapesAndRefusesAllElse) {
  const auto parse = [](std::string_view text) { return parse_loose_json(text, "v", Nan::Refuse); };
  EXPECT_EQ(parse(R"('\xe9\u20ac\U0001f600\ud83d\ude00\'\\n\\U0001f600')"),
            Json("é€😀😀'\\n\\U0001f600"));
  EXPECT_EQ(parse("(True, False, None, nan, -inf, 'None # (', \"it's\")"),
            Json::parse(R"([true, false, null, null, null, "None # (", "it's"])"));
  for (const char* text :
       {"", "'open", "[1 2]", "{1: 2}", "{'a'}", "print()", "1 2", "'\\", "'\\d'", "1 /* open"}) {
    EXPECT_THAT([&] { parse(text); }, fails_with(ErrorKind::Invalid, "v is not valid JSON"))
        << text;
  }
}

}  // namespace
}  // namespace paddock
