#include "storage/artifacts/s3/aws_credentials.h"

#include <gmock/gmock.h>

#include <atomic>

#include "storage/artifacts/scripted_s3.h"
#include "support/errors.h"
#include "support/manual_clock.h"

namespace paddock::artifacts {
namespace {

using namespace std::chrono_literals;

class SharedFiles : public testing::Test {
 protected:
  SharedFiles() { make_folder(aws); }

  AwsSettings settings(std::map<std::string, std::string> variables = {}) const {
    variables["HOME"] = home.path();
    return settings_of(variables);
  }

  TemporaryFolder home;
  Path aws = home.path() / ".aws";
};

TEST_F(SharedFiles, AreReadAsAwsReadsThemHoweverTheyWereSaved) {
  write_file(aws / "credentials",
             "\xEF\xBB\xBF[default]\r\naws_access_key_id=other\r\n\r\n; old\r\n[ work ] # ours\r\n"
             "  AWS_ACCESS_KEY_ID = id \r\n  aws_secret_access_key = "
             "a=b#c\r\naws_session_token\u00A0='t'");
  write_file(aws / "config",
             "[profile work]\naws_access_key_id = outranked\nendpoint_url = http://s3/\n"
             "sts =\n  region = nested\n  endpoint_url = http://sts\nregion = eu-west-1 ; near\n");
  const AwsSettings work = settings({{"AWS_PROFILE", "work"}});
  const AwsKey key = AwsCredentials(work).key();
  EXPECT_EQ(std::tie(key.id, key.secret, key.session_token), std::tuple("id", "a=b#c", "t"));
  EXPECT_EQ(work.region(), "eu-west-1");
  EXPECT_EQ(work.endpoint("AWS_ENDPOINT_URL_S3"), "http://s3");
}

TEST_F(SharedFiles, ARotatedKeyIsUsedAtOnceUnlessTheEnvironmentHasOne) {
  AwsCredentials from_file(settings());
  AwsCredentials from_variables(
      settings({{"AWS_ACCESS_KEY_ID", "set\n"}, {"AWS_SECRET_ACCESS_KEY", "s"}}));
  for (const std::string id : {"first", "second"}) {
    write_file(aws / "credentials", "[default]\naws_secret_access_key=s\naws_access_key_id=" + id);
    EXPECT_EQ(from_file.key().id, id);
    EXPECT_EQ(from_variables.key().id, "set");
  }
}

TEST_F(SharedFiles, WhatIsMissingIsNamed) {
  EXPECT_THAT([&] { AwsCredentials(settings()).key(); },
              fails_with(ErrorKind::Invalid, "no credentials"));
  EXPECT_THAT([&] { AwsCredentials(settings({{"AWS_ACCESS_KEY_ID", "id"}})).key(); },
              fails_with(ErrorKind::Invalid, "without AWS_SECRET_ACCESS_KEY"));
  EXPECT_THAT([&] { settings({{"AWS_PROFILE", "wrok"}}).profile(); },
              fails_with(ErrorKind::Invalid, "'wrok'"));
  EXPECT_THAT([&] { settings({{"AWS_REGION", "a/b"}}).region(); },
              fails_with(ErrorKind::Invalid, "not a region"));
}

class WebIdentity : public testing::Test {
 protected:
  WebIdentity() { write_file(token, "one\n"); }

  // A key that lasts an hour, and is named for the token that bought it.
  http::Reply answer(http::Call& call) const {
    if (status != 200) return refusal(status, "Refused");
    return http::text_reply(
        fmt::format("<AccessKeyId>{}</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"
                    "<Expiration>{}</Expiration>",
                    call.body().substr(call.body().find("WebIdentityToken=") + 17),
                    format_timestamp(clock.now() + 1h)));
  }

  TemporaryFolder folder;
  Path token = folder.path() / "token";
  ManualClock clock;
  std::atomic<int> status = 200;
  ScriptedS3 sts{[this](const std::string&, http::Call& call) { return answer(call); }};
  AwsCredentials credentials{
      settings_of({{"AWS_ENDPOINT_URL_STS", sts.url()}, {"AWS_WEB_IDENTITY_TOKEN_FILE", token}}),
      clock};
};

TEST_F(WebIdentity, AKeyIsRenewedHalfwayWithTheNewestToken) {
  EXPECT_EQ(credentials.key().id, "one");
  write_file(token, "two");
  clock.advance(29min);
  EXPECT_EQ(credentials.key().id, "one");
  clock.advance(2min);
  EXPECT_EQ(credentials.key().id, "two");
}

TEST_F(WebIdentity, AKeyOutlastsAnOutageOfTheTokenServiceUntilItExpires) {
  credentials.key();
  status = 503;
  clock.advance(59min);
  EXPECT_EQ(credentials.key().id, "one");
  clock.advance(1min);
  EXPECT_THAT([&] { credentials.key(); }, fails_with(ErrorKind::Unavailable, "503"));
  status = 403;
  EXPECT_THAT([&] { credentials.key(); }, fails_with(ErrorKind::Denied, "AWS_ROLE_ARN"));
}

}  // namespace
}  // namespace paddock::artifacts
