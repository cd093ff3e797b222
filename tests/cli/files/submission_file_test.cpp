#include "cli/files/submission_file.h"

#include <nlohmann/json.hpp>

#include "support/errors.h"

namespace paddock::cli {
namespace {

const Json kSubmission = Json::parse(R"({
  "model_repo": "org/name", "model_name": "007", "revision": "1234567",
  "generation_params": {"temperature": 0.5, "top_k": 70, "stopping_words": ["\n", "</s>"]},
  "formatter": {"memory_template": "{bot_name}'s Persona: {memory}\n####\n", "prompt_template": "",
                "truncate_by_message": false}})");

constexpr std::string_view kCardFields = R"(model_repo: org/name
model_name: 007
revision: 1234567
generation_params: {'temperature': 0.5, 'top_k': 70, 'stopping_words': ['\n', '</s>']}
formatter: {'memory_template': "{bot_name}'s Persona: {memory}\n####\n", 'prompt_template': '', 'truncate_by_message': False}
)";

Json parse(std::string_view text) { return parse_submission(text, "the file"); }

TEST(SubmissionFile, JsonYamlAndPythonSayTheSame) {
  EXPECT_EQ(parse(kSubmission.dump(2)), kSubmission);
  EXPECT_EQ(parse(kCardFields), kSubmission);
  EXPECT_EQ(parse("```json\n" + kSubmission.dump() + "\n```\n"), kSubmission);
  EXPECT_EQ(parse(R"(# ours
---
model_repo: org/name  # the newest
model_name: 007
revision: 1234567
generation_params:
  temperature: 5e-1
  top_k: 70
  stopping_words: ["\n", </s>]
formatter:
  memory_template: |
    {bot_name}'s Persona: {memory}
    ####
  prompt_template: ''
  truncate_by_message: no
)"),
            kSubmission);
  EXPECT_EQ(parse("{'model_name': 'a\\tb', 'skip': ('safety',), 'base': None,}"),
            Json::parse(R"({"model_name": "a\tb", "skip": ["safety"], "base": null})"));
}

TEST(SubmissionFile, NamesAndValuesGetTheServersSpelling) {
  EXPECT_EQ(parse(R"(Model Repo: Org/Name
PROFILE: Q8
skip: [Safety]
formatter: {Preset: ChatML, truncateByMessage: "TRUE"}
generation-params:
  Temperature: 0,7
  top_k: "70"
  stopping_words: ["1", END]
)"),
            Json::parse(R"({"model_repo": "Org/Name", "profile": "q8", "skip": ["safety"],
                "formatter": {"preset": "chatml", "truncate_by_message": true},
                "generation_params": {"temperature": 0.7, "top_k": 70,
                                      "stopping_words": ["1", "END"]}})"));
  EXPECT_EQ(parse("Note: ours\nProfile: q8\nGeneration Params: {'Top_K': 1}"),
            Json::parse(R"({"profile": "q8", "generation_params": {"top_k": 1}})"));
}

TEST(SubmissionFile, ANumberThatCouldBeEitherOfTwoIsLeftForTheServerToRefuse) {
  const Json params = Json::parse(R"({"max_input_tokens": "1,024", "top_k": "1.000"})");
  EXPECT_EQ(parse(Json{{"generation_params", params}}.dump())["generation_params"], params);
}

TEST(SubmissionFile, InYamlASingleQuotedBackslashStaysOne) {
  EXPECT_EQ(parse("formatter:\n  bot_template: '\\n'")["formatter"]["bot_template"], "\\n");
}

TEST(SubmissionFile, ThePageAroundACardIsLeftOut) {
  Json card =
      parse(fmt::format("https://example.org/models/x\nA title\n\nsubmission_id: "
                        "x_v1\n\ntimestamp: 2025-05-16T04:49:42+00:00\n"
                        "ineligible_reason: a: b\n{}Resubmit model\nRunning pipeline stage: one\n",
                        kCardFields));
  EXPECT_EQ(card["ineligible_reason"], "a: b");
  for (const char* result : {"submission_id", "timestamp", "ineligible_reason"}) card.erase(result);
  EXPECT_EQ(card, kSubmission);
}

TEST(SubmissionFile, PartOfACardLosesItsResults) {
  EXPECT_EQ(parse(fmt::format("win_ratio: 0.5\nbest_of: 8\n{}", kCardFields)), kSubmission);
}

TEST(SubmissionFile, ReadsTheSameHoweverItWasSaved) {
  std::string windows = "\xEF\xBB\xBF";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : kCardFields) {
    windows += letter == '\n' ? std::string("\r\n") : std::string(1, letter);
    utf16 += {letter, '\0'};
  }
  const TemporaryFolder folder;
  for (const std::string& bytes : {windows, utf16}) {
    write_file(folder.path() / "card.txt", bytes);
    EXPECT_EQ(read_submission_file(folder.path() / "card.txt"), kSubmission);
  }
}

TEST(SubmissionFile, AFaultIsNamedWithItsLine) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"", "has no fields"},
      {"org/name", "has no fields"},
      {"{\"model_repo\": \n", "line 2"},
      {"a: 1\nb: 2\na: 3", "line 3: 'a' is given twice"},
      {"a: 1\nb: c: d", "line 2"},
      {R"([{"model_repo": "a/b"}, {"model_repo": "c/d"}])", "holds 2 submissions"},
      {"top_k: 1\nTop K: 2", "gives 'top_k' twice"},
      {"a: 1\n---\nb: 2", "more than one YAML document"},
      {"submission_id: x\nformatter: {'bot_template': 'cut",
       "line 2: the value of formatter is cut"},
      {"submission_id: x\n\nskip: [a", "line 3"},
      {"submission_id: x\nbest_of 4", "line 2: expected 'name: value'"},
      {"submission_id: x\nsubmission_id: y", "keep one card"},
      {"a: &a [*a]", "too much"},
      {bomb, "too much"},
      {"a: " + std::string(100'000, '['), "line 1"}};
  for (const auto& [text, words] : faults) {
    EXPECT_THAT([&] { parse(text); }, fails_with(ErrorKind::Invalid, words));
  }
}

}  // namespace
}  // namespace paddock::cli
