#include "server/access/voting.h"

#include "support/errors.h"

namespace paddock::access {
namespace {

TEST(Voting, OnlyAnAppOrAnAdminSpeaksForOthers) {
  for (const Role role : {Role::Admin, Role::App}) {
    EXPECT_EQ(voter_for({.owner = "site", .role = role}, "bo"), "bo");
    EXPECT_EQ(voter_for({.owner = "site", .role = role}, std::nullopt), "site");
  }
  EXPECT_EQ(voter_for({.role = Role::Voter, .voter_id = "voter_1"}, "bo"), "voter_1");

  const Caller developer{.owner = "ada", .role = Role::Developer};
  EXPECT_EQ(voter_for(developer, "ada"), "ada");
  EXPECT_EQ(voter_for(developer, std::nullopt), "ada");
  EXPECT_THAT([&] { voter_for(developer, "bo"); }, fails_with(ErrorKind::Denied, "as its owner"));
}

}  // namespace
}  // namespace paddock::access
