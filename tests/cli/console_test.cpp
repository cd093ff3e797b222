#include "cli/console.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "cli/card_view.h"
#include "cli/field_flags.h"
#include "cli/progress_display.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

using testing::HasSubstr;

std::string printed(const std::function<void(Output&)>& print) {
  const TemporaryFolder folder;
  const File file(folder.path() / "output", File::Mode::Replace);
  Output output(file.descriptor());
  print(output);
  return read_file(file.path());
}

Json with_flags(Json body, std::vector<std::string> words) {
  const FieldFlags flags(FieldFlags::Set::Submission);
  const Command command{
      .name = "try", .arguments = flags.arguments(), .run = [&](Console&) { flags.apply(body); }};
  words.insert(words.begin(), command.name);
  EXPECT_EQ(run_command_line({{"Tests", {command}}}, words), 0);
  return body;
}

TEST(Printable, SpellsOutWhatWouldDriveATerminal) {
  EXPECT_EQ(printable("a\x1b[2Jb\r\u009b\u202e"), R"(a\u001b[2Jb\u000d\u009b\u202e)");
  EXPECT_EQ(printable("é\t你好\n🙂"), "é\t你好\n🙂");
  EXPECT_EQ(printable("\xff-\xe4\xbd"), "\uFFFD-\uFFFD");
}

TEST(Printable, LeavesJsonItsMeaning) {
  const Json value = "\x1b\x7f\u009b\u202e";
  EXPECT_EQ(Json::parse(printable(dump_json(value))), value);
}

TEST(Table, AlignsByColumnsOnScreenAndKeepsARowOnOneLine) {
  Table table({"NAME", "NOTE"});
  table.add({{"你好吗"}, {"two\nlines"}});
  table.add({{"café"}, {""}});
  EXPECT_EQ(printed([&](Output& output) { table.print(output); }),
            "NAME    NOTE\n你好吗  two lines\ncafé    -\n");
}

TEST(ProgressDisplay, GivesAFileOneLineForAQuickStage) {
  const std::string text = printed([](Output& output) {
    ProgressDisplay display(output);
    for (int i = 0; i <= 1000; ++i) display.update("fetch", 0.0001 * i);
    display.finish(ProgressDisplay::Outcome::Done, "269 MB", 65);
    display.update("quality", std::nullopt);
    display.finish(ProgressDisplay::Outcome::Skipped);
  });
  EXPECT_EQ(text, "fetch     done in 1 min 05 s  269 MB\nquality   skipped\n");
}

TEST(CardView, ShowsWhyAFigureIsMissingAndNeverAZero) {
  const Json card = Json::parse(R"({"submission_id": "m_v1", "status": "pending", "stress": null,
      "celo_rating": null, "not_measured": {"celo_rating": "no battles yet"}})");
  const std::string text = printed([&](Output& output) { print_card(output, card); });
  EXPECT_THAT(text, HasSubstr("not measured: no battles yet"));
  EXPECT_THAT(text, testing::Not(HasSubstr("0")));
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
