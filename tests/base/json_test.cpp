#include "base/json/json.h"

#include <nlohmann/json.hpp>

#include "base/json/field_reader.h"
#include "base/json/json_outline.h"
#include "support/errors.h"

namespace paddock {
namespace {

TEST(Json, DeepNestingIsRefusedButBracketsInTextAreNot) {
  const std::string brackets(kDeepestJson + 1, '[');
  EXPECT_THAT([&] { parse_json(brackets, "the body"); },
              fails_with(ErrorKind::Invalid, "the body nests deeper than 64"));
  EXPECT_EQ(parse_json(R"("\")" + brackets + '"', "text"), '"' + brackets);
}

TEST(Json, ASyntaxErrorNamesTheSourceAndTheLine) {
  EXPECT_THAT(
      [] { parse_json("{\n,}", "config.json"); },
      fails_with(ErrorKind::Invalid, "config.json is not valid JSON: parse error at line 2"));
}

TEST(Json, BrokenUtf8IsDumpedAsTheReplacementCharacter) {
  EXPECT_EQ(dump_json(Json("a\xE2\x82")), "\"a\uFFFD\"");
}

TEST(FieldReader, ReadsTypedFieldsAndTreatsNullAsAbsent) {
  const Json object = parse_json(R"({"n": 8.0, "stop": "x", "name": null})", "test");
  Problems problems;
  FieldReader fields(object, problems);
  int count = 0;
  std::vector<std::string> stops;
  std::optional<std::string> name;
  EXPECT_TRUE(fields.read("n", count));
  EXPECT_TRUE(fields.read("stop", stops));
  EXPECT_FALSE(fields.read("name", name));
  fields.refuse_unknown();
  EXPECT_EQ(count, 8);
  EXPECT_THAT(stops, testing::ElementsAre("x"));
  EXPECT_TRUE(problems.empty());
}

TEST(FieldReader, ReportsEveryProblemTogether) {
  const Json object = parse_json(R"({"params": {"top_k": 1.5, "temprature": 1}})", "test");
  Problems problems;
  FieldReader fields(object, problems);
  std::string repo;
  fields.require("model_repo", repo);
  FieldReader params = fields.nested("params");
  int top_k = 0;
  double temperature = 0;
  params.read("top_k", top_k);
  params.read("temperature", temperature);
  params.refuse_unknown();
  EXPECT_THAT([&] { problems.raise("submission"); },
              fails_with(ErrorKind::Invalid,
                         "invalid submission, 3 problems:\n"
                         "  model_repo: is required\n"
                         "  params.top_k: expected a whole number, got 1.5\n"
                         "  params.temprature: unknown field; did you mean 'temperature'?"));
}

std::string empty_objects(size_t count) {
  std::string list = "[";
  for (size_t i = 1; i < count; ++i) list += "{},";
  return list + "{}]";
}

TEST(JsonOutline, AnOversizedFieldIsNotBuiltAndOnlyItsReaderIsRefused) {
  const std::string text =
      R"({"a": {"x:": "},"}, "p\u0061d" : )" + empty_objects(400'000) + R"(, "z": [1]})";
  const JsonOutline outline(text);
  EXPECT_LT(outline.text_bytes() + outline.tree_bytes(), 2000);
  const Json json = outline.parse("the body");
  EXPECT_EQ(json["a"], Json({{"x:", "},"}}));
  EXPECT_EQ(json["z"], Json({1}));
  Problems problems;
  EXPECT_THAT([&] { FieldReader(json, problems).find("pad"); },
              fails_with(ErrorKind::Invalid, "pad holds too many values"));
  EXPECT_THAT([&] { FieldReader(json, problems).nested("pad"); },
              fails_with(ErrorKind::Invalid, "pad holds too many values"));
}

TEST(JsonOutline, AnyOtherExcessAndAFaultInAnOversizedFieldAreRefused) {
  const std::string half = empty_objects(200'000);
  for (const std::string& text :
       {fmt::format("[{0},{0}]", half), fmt::format(R"({{"a":{0},"b":{0}}})", half)}) {
    EXPECT_THAT([&] { JsonOutline(text).parse("the body"); },
                fails_with(ErrorKind::Invalid, "the body holds too many values"));
  }
  const std::string broken = fmt::format(R"({{"a":[{0} {0}]}})", half);
  EXPECT_THAT([&] { JsonOutline(broken).parse("the body"); },
              fails_with(ErrorKind::Invalid, "not valid JSON"));
}

TEST(Problems, ReadingStopsAtAThousand) {
  Problems problems;
  for (int i = 1; i < 1000; ++i) problems.add("field", "is wrong");
  EXPECT_THAT([&] { problems.add("field", "is wrong"); },
              fails_with(ErrorKind::Invalid, "read only in part, 1000 problems"));
}

}  // namespace
}  // namespace paddock
