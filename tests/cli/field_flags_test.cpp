#include "cli/flags/field_flags.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace paddock::cli {
namespace {

Json with_flags(Json body, std::vector<std::string> words) {
  const FieldFlags flags(FieldFlags::Set::Submission);
  const Command command{
      .name = "try", .arguments = flags.arguments(), .run = [&](Console&) { flags.apply(body); }};
  words.insert(words.begin(), command.name);
  EXPECT_EQ(run_command_line({{"Tests", {command}}}, words), 0);
  return body;
}

TEST(FieldFlags, ChangeOnlyWhatIsGiven) {
  const Json base = Json::parse(R"({"profile": "q8", "generation_params": {"top_k": 5}})");
  EXPECT_EQ(with_flags(base, {}), base);
  EXPECT_EQ(with_flags(base, {"--best-of", "4", "--presence-penalty", "-1.5", "--skip", "a, b",
                              "--skip=c", "--endpoint-model", "m"}),
            Json::parse(R"({"profile": "q8", "skip": ["a", "b", "c"], "endpoint": {"model": "m"},
                "generation_params": {"top_k": 5, "best_of": 4, "presence_penalty": -1.5}})"));
}

TEST(FieldFlags, AmendAPresetAndReadEscapes) {
  EXPECT_EQ(with_flags({{"formatter", "chatml"}},
                       {"--user-template", R"({message}\n\\n\d\)", "--no-truncate-by-message"}),
            Json::parse(R"({"formatter": {"preset": "chatml", "truncate_by_message": false,
                                          "user_template": "{message}\n\\n\\d\\"}})"));
}

TEST(FieldFlags, TakeStoppingWordsOneByOneOrAsAList) {
  const auto words = [](const std::vector<std::string>& typed) {
    std::vector<std::string> flags;
    for (const std::string& word : typed) flags.insert(flags.end(), {"--stopping-words", word});
    return with_flags(Json::object(), flags)["generation_params"]["stopping_words"];
  };
  EXPECT_EQ(words({"\\n", "a,b", "[END]"}), Json({"\n", "a,b", "[END]"}));
  EXPECT_EQ(words({R"(["\n", "</s>", "x"])"}), Json({"\n", "</s>", "x"}));
  EXPECT_EQ(words({""}), Json::array());
}

}  // namespace
}  // namespace paddock::cli
