#include "server/lifecycle/aliases.h"

#include "server/lifecycle/fixture.h"

namespace paddock::lifecycle {
namespace {

using enum submission::Change;
using Aliases = LifecycleFixture;

TEST_F(Aliases, AnAliasRollsBackThroughItsEarlierTargets) {
  const AliasEditor editor{*database, clock, "bo"};
  const std::vector ids{deploy(), deploy(), deploy()};
  for (const std::string& id : {ids[0], ids[1], ids[2], ids[2]}) editor.set("production", id);
  EXPECT_EQ(resolve_model(*database, "production").id, ids[2]);
  EXPECT_EQ(editor.roll_back("production").target.submission_id, ids[1]);
  EXPECT_EQ(editor.roll_back("production").target.submission_id, ids[0]);
  EXPECT_THAT([&] { editor.roll_back("production"); },
              fails_with(ErrorKind::Invalid, "no earlier"));
  editor.remove("production");
  EXPECT_THAT(list_aliases(*database), testing::IsEmpty());
}

TEST_F(Aliases, AnAliasNeverPointsAtWhatDoesNotServe) {
  const AliasEditor editor{*database, clock, "bo"};
  const std::string first = deploy();
  EXPECT_THAT([&] { editor.set("live", submit()); }, fails_with(ErrorKind::Invalid, "is pending"));
  editor.set("live", first);
  EXPECT_THAT([&] { submissions.change(first, Deactivate, "ada"); },
              fails_with(ErrorKind::Invalid, "alias live points at it"));
  editor.set("live", deploy());
  submissions.change(first, Deactivate, "ada");
  EXPECT_THAT([&] { editor.roll_back("live"); }, fails_with(ErrorKind::Invalid, "is inactive"));
  for (const char* name : {"", "a/b", "-x", "org-model_v9", "blend_x"}) {
    EXPECT_THROW(editor.set(name, deploy()), Error) << name;
  }
}

}  // namespace
}  // namespace paddock::lifecycle
