#include "cli/console.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/os/files.h"
#include "cli/views/card_view.h"
#include "cli/views/progress_display.h"
#include "cli/views/table.h"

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

}  // namespace
}  // namespace paddock::cli
