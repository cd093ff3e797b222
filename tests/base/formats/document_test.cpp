#include "base/formats/document.h"

#include <nlohmann/json.hpp>

#include "base/formats/loose_json.h"
#include "base/formats/python_literal.h"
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
           "Model Name:\t7\nmore:\n\tk: 1\n\turls:\n\t\t- a://b#c\n",
           "Model Name:\u00A07\nmore:\n\u00A0 k:\u00A01\n\u00A0\u00A0urls:\n  -\u00A0a://b#c\n",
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
  EXPECT_EQ(document("a:\n\tb: |\n\t\tone:\u00A01\n\n\t\t\ttwo\n\tc: 2\n"),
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
      {"a:\n  b: 1\n\tc: 2", "mixes tabs and spaces"},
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

TEST(PythonLiteral, KnowsPythonsEscapesAndRefusesAllElse) {
  EXPECT_EQ(parse_python_literal(R"('\xe9\u20ac\U0001f600\ud83d\ude00\'\\n\d')"),
            Json("é€😀😀'\\n\\d"));
  for (const char* text : {"", "'open", "[1 2]", "{1: 2}", "{'a'}", "print()", "1 2", "'\\"}) {
    EXPECT_FALSE(parse_python_literal(text).has_value()) << text;
  }
}

}  // namespace
}  // namespace paddock
