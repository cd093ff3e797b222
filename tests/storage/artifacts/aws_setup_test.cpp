#include "storage/artifacts/s3/aws_setup.h"

#include <gmock/gmock.h>

#include <atomic>

#include "storage/artifacts/scripted_s3.h"
#include "support/errors.h"
#include "support/manual_clock.h"

namespace paddock::artifacts {
namespace {

using namespace std::chrono_literals;

// The SDK reads the rest of a profile once, so tests/e2e/test_s3_credentials.py covers that.
TEST(AwsCredentials, ARotatedKeyIsUsedAtOnceUnlessTheEnvironmentHasOne) {
  const TemporaryFolder folder;
  const Path file = folder.path() / "credentials";
  AwsVariables variables;
  variables.set("AWS_SHARED_CREDENTIALS_FILE", file);
  AwsCredentials credentials;
  for (const std::string id : {"first", "second"}) {
    write_file(file, "[default]\naws_secret_access_key=s\naws_access_key_id=" + id);
    EXPECT_EQ(credentials.key().id, id);
  }
  variables.set("AWS_ACCESS_KEY_ID", "set\n");
  variables.set("AWS_SECRET_ACCESS_KEY", "s");
  EXPECT_EQ(credentials.key().id, "set");
}

TEST(AwsCredentials, WhatIsMissingIsNamed) {
  const auto key_with = [](const char* name, const char* value) {
    return [=] {
      AwsVariables variables;
      variables.set(name, value);
      AwsCredentials().key();
    };
  };
  EXPECT_THAT(key_with("AWS_ACCESS_KEY_ID", ""), fails_with(ErrorKind::Invalid, "no credentials"));
  EXPECT_THAT(key_with("AWS_ACCESS_KEY_ID", "id"),
              fails_with(ErrorKind::Invalid, "without AWS_SECRET_ACCESS_KEY"));
  EXPECT_THAT(key_with("AWS_PROFILE", "wrok"), fails_with(ErrorKind::Invalid, "'wrok'"));
  EXPECT_THAT(key_with("AWS_REGION", "a/b"), fails_with(ErrorKind::Invalid, "not a region"));
  EXPECT_THAT(key_with("AWS_ENDPOINT_URL", "minio:9000"),
              fails_with(ErrorKind::Invalid, "AWS_ENDPOINT_URL"));
}

class WebIdentity : public testing::Test {
 protected:
  // A key that lasts an hour, and is named for the token that bought it.
  http::Reply answer(http::Call& call) const {
    if (status != 200) return refusal(status, "Refused");
    return http::text_reply(
        fmt::format("<AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>{}</AccessKeyId>"
                    "<SecretAccessKey>s</SecretAccessKey><Expiration>{}Z</Expiration></Credentials>"
                    "</AssumeRoleWithWebIdentityResult>",
                    call.body().substr(call.body().find("WebIdentityToken=") + 17, 3),
                    format_timestamp(clock.now() + 1h).substr(0, 19)));
  }

  AwsCredentials with_token() {
    write_file(token, "one\n");
    sts.variables.set("AWS_ACCESS_KEY_ID", "");
    sts.variables.set("AWS_WEB_IDENTITY_TOKEN_FILE", token);
    return AwsCredentials(clock);
  }

  TemporaryFolder folder;
  Path token = folder.path() / "token";
  ManualClock clock;
  std::atomic<int> status = 200;
  ScriptedS3 sts{[this](const std::string&, http::Call& call) { return answer(call); }};
  AwsCredentials credentials = with_token();
};

TEST_F(WebIdentity, AKeyIsRenewedHalfwayWithTheNewestToken) {
  EXPECT_EQ(credentials.key().id, "one");
  write_file(token, "two");
  clock.advance(29min);
  EXPECT_EQ(credentials.key().id, "one");
  clock.advance(2min);
  EXPECT_EQ(credentials.key().id, "two");
}

TEST_F(WebIdentity, AnOutageOfTheTokenServiceIsNamedAfterFewTries) {
  status = 503;
  EXPECT_THAT([&] { credentials.key(); }, fails_with(ErrorKind::Unavailable, "can be reached"));
  EXPECT_LE(sts.requests().size(), 4);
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
