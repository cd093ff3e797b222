#include "server/access/guard.h"

#include "base/crypto/hash.h"
#include "server/access/keys.h"
#include "server/store/models/submissions.h"
#include "support/databases.h"
#include "support/errors.h"
#include "support/manual_clock.h"
#include "support/threads.h"

namespace paddock::access {
namespace {

using namespace std::chrono_literals;

class Access : public testing::Test {
 protected:
  // Returns the secret.
  std::string issue(const KeyRequest& request) {
    std::string secret = new_secret();
    last_id = issue_key(*database, request, secret, clock.now()).id;
    return secret;
  }

  void check_sources(std::string_view submission, Role role = Role::Developer) const {
    guard.check_sources({.role = role}, submission::read_spec(Json::parse(submission)));
  }

  TemporaryFolder folder;
  std::unique_ptr<store::Database> database = open_test_database(folder.path());
  ManualClock clock;
  Guard guard{*database,
              clock,
              {.developer_quota = 1,
               .rate_limit = 3,
               .allowed_folders = {folder.path() / "models"},
               .allowed_endpoints = {"https://llm.example/v1/"},
               .allowed_key_variables = {"LLM_KEY"}}};
  std::string last_id;
};

TEST_F(Access, TheFirstKeyIsMadeOnceAndOnlyItsHashIsStored) {
  const Path file = folder.path() / "admin.key";
  guard.ensure_admin_key(std::nullopt, file);
  guard.ensure_admin_key("a later wish", file);
  const std::string secret = read_file(file).substr(0, new_secret().size());
  using enum std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(file).permissions(), owner_read | owner_write);
  EXPECT_EQ(guard.admit(secret, Action::Administer).role, Role::Admin);
  EXPECT_THAT([&] { guard.admit("a later wish", Action::Chat); },
              fails_with(ErrorKind::Unauthenticated, "does not know"));
  EXPECT_THAT(database->texts("SELECT secret_sha256 FROM access_keys"),
              testing::ElementsAre(sha256(secret)));
}

TEST_F(Access, ARevokedKeyIsRefusedAtOnceButTheLastAdminsStays) {
  const std::string admin = issue({"root", Role::Admin});
  EXPECT_THAT([&] { revoke_key(*database, last_id, clock.now()); },
              fails_with(ErrorKind::Invalid, "last admin key"));
  EXPECT_EQ(guard.admit(admin, Action::Administer).owner, "root");

  const std::string app = issue({"web", Role::App});
  guard.admit(app, Action::Chat);
  revoke_key(*database, last_id, clock.now());
  EXPECT_THAT([&] { guard.admit(app, Action::Chat); },
              fails_with(ErrorKind::Unauthenticated, "revoked"));
  EXPECT_THAT([&] { revoke_key(*database, "key_0", clock.now()); },
              fails_with(ErrorKind::NotFound, "no key"));
}

TEST_F(Access, EachKeyHasABucketThatFillsEvenly) {
  const std::string one = issue({"web", Role::App});
  const auto admit = [&] { guard.admit(one, Action::Chat); };
  for (int i = 0; i < 3; ++i) admit();
  EXPECT_THAT(admit, fails_with(ErrorKind::Busy, "try again in 20 s"));
  clock.advance(21s);
  admit();
  EXPECT_THAT(admit, fails_with(ErrorKind::Busy, "3 requests a minute"));
  clock.advance(24h);
  for (int i = 0; i < 3; ++i) admit();
  EXPECT_THAT(admit, fails_with(ErrorKind::Busy, ""));

  for (const std::string& free :
       {issue({.owner = "web", .rate_limit = 0}), issue({"root", Role::Admin})}) {
    for (int i = 0; i < 10; ++i) EXPECT_NO_THROW(guard.admit(free, Action::Chat));
  }
}

TEST(RateLimiter, ThreadsThatShareAKeyGetItsLimitBetweenThem) {
  RateLimiter limiter;
  std::atomic<int> admitted = 0;
  on_threads(4, [&](int thread) {
    for (int request = 0; request < 100; ++request) {
      limiter.take(fmt::format("key {} of {}", request, thread), 1, Time());
      try {
        limiter.take("shared", 150, Time());
        ++admitted;
      } catch (const RateLimited& refusal) {
        EXPECT_EQ(refusal.wait(), 1s);
      }
    }
  });
  EXPECT_EQ(admitted, 150);
}

TEST_F(Access, TheQuotaCountsAnOwnersLiveSubmissions) {
  const Caller ann{.owner = "ann", .role = Role::Developer};
  guard.check_quota(*database, ann);
  store::insert_submission(*database,
                           {.id = "a_v1", .owner = {"ann"}, .spec = {.model = {"org/a"}}});
  EXPECT_THAT([&] { guard.check_quota(*database, ann); },
              fails_with(ErrorKind::Denied, "quota of 1"));
  guard.check_quota(*database, {.owner = "bo", .role = Role::Developer});
  guard.check_quota(*database, {.owner = "ann", .role = Role::Developer, .quota = 2});
  store::swap_status(*database, "a_v1", submission::Status::Pending, submission::Status::Failed);
  EXPECT_NO_THROW(guard.check_quota(*database, ann));
}

TEST_F(Access, ADeveloperMayNameOnlyFoldersThatAreReallyUnderAnAllowedOne) {
  const std::string root = folder.path().string();
  make_folder(root + "/models");
  std::filesystem::create_directory_symlink(root, root + "/models/link");
  const auto naming = [&](std::string_view field, std::string_view path) {
    Json fields = {{"model_repo", "org/name"}};
    fields[field] = root + std::string(path);
    return fields.dump();
  };
  for (const std::string_view field : {"model_repo", "reward_model", "base"}) {
    EXPECT_NO_THROW(check_sources(naming(field, "/models/a")));
    for (const std::string_view path : {"/models-private", "/models/../x", "/models/link/x"}) {
      EXPECT_THAT([&] { check_sources(naming(field, path)); },
                  fails_with(ErrorKind::Denied, "allowed_folders"));
      EXPECT_NO_THROW(check_sources(naming(field, path), Role::Admin));
    }
  }
}

TEST_F(Access, ADeveloperMayNameOnlyAllowedEndpointsAndVariables) {
  const auto check = [&](std::string_view url, std::string_view variable) {
    const Json endpoint = {{"url", url}, {"model", "m"}, {"api_key_env", variable}};
    check_sources(Json{{"endpoint", endpoint}}.dump());
  };
  EXPECT_NO_THROW(check("https://LLM.example:443/v1", "LLM_KEY"));
  EXPECT_NO_THROW(check("https://llm.example/v1/team", ""));
  for (const char* url : {"https://llm.example.org/v1", "http://llm.example/v1",
                          "https://llm.example:8/v1", "https://llm.example/v10",
                          "https://llm.example/v1/../x", "https://llm.example/v1/%2e%2e%2fx"}) {
    EXPECT_THAT([&] { check(url, ""); }, fails_with(ErrorKind::Denied, "allowed_endpoints")) << url;
  }
  EXPECT_THAT([&] { check("https://llm.example/v1", "PADDOCK_KEY"); },
              fails_with(ErrorKind::Denied, "allowed_key_variables"));
}

TEST(KeyRequest, EveryFaultIsReportedTogether) {
  const Json body = {{"owner", "a b"}, {"role", "develper"}, {"rate_limit", -1}, {"qouta", 1}};
  EXPECT_THAT([&] { read_key_request(body); }, fails_with(ErrorKind::Invalid, "4 problems"));
  EXPECT_THAT([] { read_key_request({{"owner", "admin"}}); },
              fails_with(ErrorKind::Invalid, "kept for admin"));
}

}  // namespace
}  // namespace paddock::access
