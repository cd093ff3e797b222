#include "server/access/sessions.h"

#include "server/access/guard.h"
#include "server/access/keys.h"
#include "support/databases.h"
#include "support/errors.h"
#include "support/manual_clock.h"

namespace paddock::access {
namespace {

using namespace std::chrono_literals;

class Sessions : public testing::Test {
 protected:
  Sessions() { guard.ensure_admin_key("the first key", {}); }

  std::string issue(const KeyRequest& request) {
    std::string secret = new_secret();
    last_id = issue_key(*database, request, secret, clock.now()).id;
    return secret;
  }

  std::string link_for(const std::string& key) {
    return issue_sign_in_link(*database, guard.admit(key, Action::Chat), clock.now()).secret;
  }

  std::string open(const std::string& secret) {
    return open_session(*database, secret, clock.now()).secret;
  }

  void expect_signed_out(const std::string& token) {
    EXPECT_THAT([&] { guard.admit_session(token, Action::Vote); },
                fails_with(ErrorKind::Unauthenticated, "signed out"));
  }

  TemporaryFolder folder;
  std::unique_ptr<store::Database> database = open_test_database(folder.path());
  ManualClock clock;
  Guard guard{*database, clock, {}};
  std::string last_id;
};

TEST_F(Sessions, ALinkWorksOnceAndIsNeitherAKeyNorASession) {
  const std::string link = link_for(guard.local_key());
  EXPECT_THAT([&] { guard.admit(link, Action::Chat); }, fails_with(ErrorKind::Unauthenticated, ""));
  expect_signed_out(link);
  EXPECT_EQ(guard.admit_session(open(link), Action::Administer).owner, "admin");
  EXPECT_THAT([&] { open(link); }, fails_with(ErrorKind::Unauthenticated, "has been used"));
}

TEST_F(Sessions, LinksAndSessionsExpire) {
  const std::string link = link_for("the first key");
  const std::string token = open("the first key");
  clock.advance(kLinkLife);
  EXPECT_THAT([&] { open(link); }, fails_with(ErrorKind::Unauthenticated, "has expired"));
  clock.advance(kSessionLife - kLinkLife - 1s);
  EXPECT_EQ(guard.admit_session(token, Action::Read).role, Role::Admin);
  clock.advance(1s);
  expect_signed_out(token);
}

TEST_F(Sessions, ASessionHasItsKeysRightsAndEndsWithIt) {
  const std::string key = issue({"ann", Role::Developer});
  const std::string token = open(link_for(key));
  const std::string unused_link = link_for(key);
  EXPECT_EQ(guard.admit_session(token, Action::Submit).owner, "ann");
  EXPECT_THAT([&] { guard.admit_session(token, Action::Administer); },
              fails_with(ErrorKind::Denied, "an admin's"));
  revoke_key(*database, last_id, clock.now());
  expect_signed_out(token);
  EXPECT_THAT([&] { open(unused_link); }, fails_with(ErrorKind::Unauthenticated, "revoked"));
}

TEST_F(Sessions, EachVoterHasAnIdentityAndARateLimitOfHisOwn) {
  const std::string invite = issue({.owner = "voters", .role = Role::Voter, .rate_limit = 1});
  const std::string token = open(invite);
  const Caller first = guard.admit_session(token, Action::Vote);
  const Caller second = guard.admit_session(open(invite), Action::Vote);
  ASSERT_TRUE(first.voter_id && second.voter_id);
  EXPECT_NE(first.voter_id, second.voter_id);
  EXPECT_THROW(guard.admit_session(token, Action::Vote), RateLimited);
  EXPECT_THAT([&] { guard.admit_session(token, Action::Chat); },
              fails_with(ErrorKind::Denied, "voting alone"));
  EXPECT_THAT([&] { guard.admit(invite, Action::Vote); },
              fails_with(ErrorKind::Unauthenticated, "in a browser"));
}

TEST_F(Sessions, SigningOutMakesNoRoomInAnInvite) {
  const std::string invite = issue({.owner = "voters", .role = Role::Voter, .quota = 1});
  const std::string token = open(invite);
  close_session(*database, token, clock.now());
  expect_signed_out(token);
  open("the first key");  // which sweeps expired sessions
  EXPECT_THAT([&] { open(invite); }, fails_with(ErrorKind::Denied, "is full"));
}

}  // namespace
}  // namespace paddock::access
