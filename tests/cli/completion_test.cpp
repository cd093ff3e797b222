#include "cli/completion.h"

#include <gmock/gmock.h>

#include <ranges>

#include "base/error.h"
#include "base/os/files.h"
#include "base/strings.h"
#include "cli/commands.h"

namespace paddock::cli {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;

Completion completion_of(std::string_view line, const std::vector<CommandGroup>& groups) {
  return complete(groups, std::ranges::to<std::vector<std::string>>(split(line, ' ')));
}

std::vector<std::string> offered(std::string_view line) {
  const Completion completion = completion_of(line, all_commands());
  if (completion.wants_files) return {"(files)"};
  return completion.words | std::views::transform(&Completion::Word::text) |
         std::ranges::to<std::vector>();
}

// What the shell is sent for an argument with these suggestions.
std::string answer_for(const std::function<std::vector<std::string>()>& suggest) {
  std::string id;
  const Command command{.name = "try",
                        .arguments = {{.names = "ID", .target = &id, .suggest = suggest}}};
  const TemporaryFolder folder;
  const File file(folder.path() / "answer", File::Mode::Replace);
  Output output(file.descriptor());
  print_completion(output, completion_of("try ", {{"Tests", {command}}}));
  return read_file(file.path());
}

TEST(Completion, OffersEveryCommandAndSubcommand) {
  for (const CommandGroup& group : all_commands()) {
    for (const Command& command : group.commands) {
      EXPECT_THAT(offered(""), Contains(command.name));
      for (const Command& subcommand : command.subcommands) {
        EXPECT_THAT(offered(command.name + " "), Contains(subcommand.name));
      }
    }
  }
  EXPECT_THAT(offered("lea"), ElementsAre("leaderboard"));
  EXPECT_THAT(offered("--json help alias r"), ElementsAre("rollback", "remove"));
}

TEST(Completion, OffersTheFlagsOfTheInnermostCommandInEverySpelling) {
  EXPECT_THAT(offered("--v"), ElementsAre("--version"));
  EXPECT_THAT(offered("keys create --r"), ElementsAre("--role", "--rate-limit"));
  EXPECT_THAT(offered("keys --r"), IsEmpty());
  EXPECT_THAT(offered("submit -"), IsSupersetOf({"-f", "--file", "--json", "--help"}));
  EXPECT_THAT(offered("submit --no-f"), ElementsAre("--no-fix-mistral-regex"));
  EXPECT_THAT(offered("show ID "), ElementsAre("--help", "--json"));
}

TEST(Completion, OffersAFlagsValuesAfterASpaceOrAnEqualsSign) {
  EXPECT_THAT(offered("list --status p"), ElementsAre("pending", "protected"));
  EXPECT_THAT(offered("list --status=p"), ElementsAre("pending", "protected"));
  EXPECT_THAT(offered("submit --profile q"), ElementsAre("q4", "q8"));
  EXPECT_THAT(offered("submit --formatter c"), ElementsAre("chatml"));
  EXPECT_THAT(offered("serve --calibrate "), ElementsAre("true", "false"));
  EXPECT_THAT(offered("submit --temperature "), IsEmpty());
  EXPECT_THAT(offered("submit --unknown=q"), IsEmpty());
}

TEST(Completion, LeavesFilesToTheShell) {
  for (const char* line : {"submit ./", "submit -f ", "submit --file=a", "serve one ",
                           "serve --tls-key ", "train judge a.csv -o out ", "rate -- -"}) {
    EXPECT_THAT(offered(line), ElementsAre("(files)")) << line;
  }
}

TEST(Completion, DoesNotTakeAFlagsValueForAnArgument) {
  EXPECT_THAT(offered("export --format csv p"), ElementsAre("pairs"));
  EXPECT_THAT(offered("export --format=csv --all p"), ElementsAre("pairs"));
  EXPECT_THAT(offered("export votes p"), IsEmpty());
  EXPECT_THAT(offered("submit --presence-penalty -1 "), ElementsAre("(files)"));
  EXPECT_THAT(offered("rate --cluster --cs"), ElementsAre("--csv"));
  EXPECT_THAT(offered("rate --cluster --prior "), IsEmpty());
}

TEST(Completion, SendsNoWordThatAShellWouldInterpret) {
  EXPECT_EQ(answer_for([] {
              return std::vector<std::string>{"smol-135m_v1", "$(x)", "a b", "a\nb", "a;b"};
            }),
            "words\nsmol-135m_v1\n");
}

TEST(Completion, OffersNothingWhenSuggestionsCannotBeHad) {
  EXPECT_EQ(answer_for([]() -> std::vector<std::string> { fail(ErrorKind::Unavailable, "down"); }),
            "words\n");
}

}  // namespace
}  // namespace paddock::cli
