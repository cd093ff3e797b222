#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/formats/csv_writer.h"
#include "base/formats/table_reader.h"
#include "support/errors.h"

namespace paddock {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;

// Each row as "LINE:NAME=SCORE", with "?" for an absent score.
std::vector<std::string> rows_of(std::string_view bytes) {
  const std::vector<TableColumn> columns{{{"model_name", "name"}}, {{"score"}, false}};
  std::vector<std::string> rows;
  read_table(bytes, "t", columns, [&](const TableRow& row) {
    rows.push_back(fmt::format("{}:{}={}", row.line, row[0], row.has(1) ? row[1] : "?"));
  });
  return rows;
}

void expect_refused(std::string_view bytes, const std::string& words) {
  EXPECT_THAT([&] { rows_of(bytes); }, fails_with(ErrorKind::Invalid, words)) << bytes;
}

TEST(Table, JsonUnderATitleMayNotHaveAStrayByte) {
  expect_refused("Scores, May\n{\"name\": \"\xE9\", \"score\": 1}\n", "line 2: byte 0xE9");
}

TEST(Table, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& bytes : {
           "name,score\né,1\n"s,
           "name,score\r\né,1"s,
           "name,score\ré,1\r\r"s,
           "\uFEFFscore;name;\n1;é;\n;;\n"s,
           "\"Model Name\"\t\"SCORE\"\n\"é\"\t1\n"s,
           " name | score \n é | 1 \n"s,
           "name, score\n \"é\" , 1,,\n\uFEFFname, score\n"s,
           "name,score\n\xE9,1\n\x1A"s,
           "\xFF\xFEn\0a\0m\0e\0\t\0s\0c\0o\0r\0e\0\r\0\n\0\xE9\0\t\0001\0"s,
           "\n{\"name\": \"\\u00e9\", \"score\": 1}\r\n"s,
           "[\n{\"Name\": \"é\",\n \"score\": \"1\"}\n]"s,
           "{\"about\": {\"name\": [{}]}, \"rows\": [\n{\"name\": \"é\", \"score\": 1}]}"s,
           "name,score\ne\u0301,1\n"s,
           "Scores, May\n{\"name\": \"e\\u0301\", \"score\": 1,}\n"s,
           "\n{'name': 'é', 'note': '\"}', 'score': 1}\n"s,
           "{\"name\": {\n\"7\": \"é\"}, \"score\": {\"7\": 1}}"s,
       }) {
    EXPECT_THAT(rows_of(bytes), ElementsAre("2:é=1")) << bytes;
  }
}

TEST(Table, PassesOverTitlesAndBlankRows) {
  EXPECT_THAT(rows_of("[Draft] scores, May\n\nname;score\n\na;1,5\n"), ElementsAre("5:a=1,5"));
  EXPECT_THAT(rows_of("sep=:\nname:score\na,b:1\n"), ElementsAre("3:a,b=1"));
  EXPECT_THAT(rows_of("```csv\nname,score\na,1\n```\n"), ElementsAre("3:a=1"));
  EXPECT_THAT(rows_of("```\n// May\n{\"name\": \"a\"}\n```"), ElementsAre("3:a=?"));
  EXPECT_THAT(rows_of("| name | score |\n|:--|--:|\n| a | 1 |\n"), ElementsAre("3:a=1"));
  EXPECT_THAT(rows_of(" \n"), IsEmpty());
  EXPECT_THAT(rows_of("name,score\n"), IsEmpty());
  EXPECT_THAT(rows_of("[ ]"), IsEmpty());
}

TEST(Table, KeepsWhatIsQuotedAndCountsItsLines) {
  EXPECT_THAT(rows_of("name,score\n\" a,\"\"b\"\"\r\nc\",1\n5\" disk\n"),
              ElementsAre("2: a,\"b\"\nc=1", "4:5\" disk=?"));
}

TEST(Table, ALoneColumnTakesWholeLines) {
  EXPECT_THAT(rows_of("name\na, b; c\nname\n"), ElementsAre("2:a, b; c=?", "3:name=?"));
}

TEST(Table, GivesNestedJsonAsJson) {
  EXPECT_THAT(rows_of(R"({"name": [{"a": "}"}], "score": null})"),
              ElementsAre(R"(1:[{"a":"}"}]=?)"));
}

TEST(Table, ACellOfJsonUnderAHeaderIsACell) {
  EXPECT_THAT(rows_of("name\n{\"name\": 1}\n"), ElementsAre("2:{\"name\": 1}=?"));
}

TEST(Table, PandasColumnsKeepTheOrderOfTheirRows) {
  EXPECT_THAT(rows_of(R"({"name":{"9":"a","10":"b"},"score":{"9":null,"10":2.5}})"),
              ElementsAre("1:a=?", "1:b=2.5"));
  expect_refused(R"({"name":{"0":"a","1":"b"},"score":{"0":1}})", "have different rows");
  expect_refused(R"({"name":{"0":"a"})", "cut short");
  expect_refused(R"({"columns":["name"],"data":[["a"]]})", "orient=\"records\"");
}

TEST(Table, TakesPythonsNanForAbsent) {
  EXPECT_THAT(rows_of(R"({"name": "\"NaN", "score": NaN})"), ElementsAre("1:\"NaN=?"));
}

TEST(Table, ObjectsMayShareALineOrTakeSeveral) {
  EXPECT_THAT(rows_of("{\"name\": \"é\u2028\"}{\"name\": \"b\"}, /* c */\n{\n\"name\": \"d\"\n}\n"
                      "# e\n{\"name\": \"f\"}"),
              ElementsAre("1:é\u2028=?", "1:b=?", "2:d=?", "6:f=?"));
  EXPECT_THAT(rows_of("{'name': 'a', 'score': None}\n{'name': '\\U0001f600', 'score': True}\n"),
              ElementsAre("1:a=?", "2:😀=true"));
}

TEST(Table, ACellMayBeLongOrEndTheText) {
  const std::string name(100'000, 'a');
  EXPECT_THAT(rows_of("score,name\n1,\"" + name + "\""), ElementsAre("2:" + name + "=1"));
  EXPECT_THAT(rows_of("name,score\n\"\"\"\",\"\"\na, "), ElementsAre("2:\"=", "3:a="));
}

TEST(Table, AnUnclearRowIsRefusedWithItsLine) {
  expect_refused("name,score\na,1\nb,c,2\n", "t, line 3: 3 cells under a header of 2");
  expect_refused("score,name\n1,a\n\n2\n", "line 4: the row ends before 'name'");
  expect_refused("name,score\n\"a,1\nb,2\n", "line 2: a quote opens here and never closes");
  expect_refused("name,score\n\"a\"b,1\n", "line 2: text follows a closing quote");
  expect_refused("name,score\n\"a,1\n\"b\",2\n", "line 2: a quote opens here and never closes");
  expect_refused("name,score\na,\"1\"\"", "line 2: a quote opens here and never closes");
  expect_refused("{\"name\": 1}\n{\"name\": \"C:\\data\"}", "line 2: a backslash must be doubled");
  expect_refused("{\"name\": 1} /* \n{\"name\": 2}", "cut short");
  expect_refused("{\"name\": " + std::string(100'000, '['), "nests too deeply");
  expect_refused("who,score\na,1\n", "line 1: found no 'model_name' among: who, score");
  expect_refused("name,score,Score\n", "line 1: 'score' is there twice");
  expect_refused("{\"name\": 1}\n{\"name\": }\n", "line 2: the row is not valid JSON");
  expect_refused("{\"name\": 1}\n\n{\"score\": 1}\n", "line 3: found no 'model_name'");
  expect_refused("{\"name\": 1}\nTotal: 1\n", "line 2: expected a JSON object");
  expect_refused("[{\"name\": 1},\n", "line 2: the list never closes");
  expect_refused("me\": 1}\n{\"name\": 2}\n", "found no 'model_name'");
  expect_refused("PK\x03\x04", "save the table as CSV");
}

TEST(CsvWriter, TextStaysTextInASpreadsheet) {
  const std::vector<Json> cells{
      "=1+1", " @x", "-a", -2.5, "a;b", "say \"hi\"\n", nullptr, true, Json::array({1, 2})};
  EXPECT_EQ(csv_row(cells), "'=1+1,' @x,'-a,-2.5,\"a;b\",\"say \"\"hi\"\"\n\",,true,\"[1,2]\"\r\n");
}

TEST(CsvWriter, WhatItWritesReadsBack) {
  const Json rows{{{"name", " a,\"b\" "}, {"score", 1}}, {{"name", "c"}}};
  EXPECT_THAT(rows_of(csv_table(std::vector{"name"s, "score"s}, rows)),
              ElementsAre("2: a,\"b\" =1", "3:c="));
}

}  // namespace
}  // namespace paddock
