#include "storage/artifacts/s3/aws_credentials.h"

#include "base/encoding/text_file.h"
#include "base/error.h"
#include "base/log.h"
#include "base/net/http_client.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "storage/artifacts/s3/aws_replies.h"
#include "storage/artifacts/s3/aws_xml.h"

namespace paddock::artifacts {
namespace {

constexpr uint64_t kMaxToken = uint64_t{1} << 16U;
constexpr Seconds kPauseAfterFailure{30};

AwsKey whole(AwsKey key, std::string_view id_name, std::string_view secret_name) {
  if (key.secret.empty()) {
    fail(ErrorKind::Invalid, "{} is set without {}; set both or neither", id_name, secret_name);
  }
  return key;
}

}  // namespace

AwsKey AwsCredentials::key() {
  if (const std::string id = settings_.variable("AWS_ACCESS_KEY_ID"); !id.empty()) {
    return whole(
        {id, settings_.variable("AWS_SECRET_ACCESS_KEY"), settings_.variable("AWS_SESSION_TOKEN")},
        "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY");
  }
  if (const std::string file = settings_.variable("AWS_WEB_IDENTITY_TOKEN_FILE"); !file.empty()) {
    return key_of({settings_.variable("AWS_ROLE_ARN"), file});
  }
  AwsSettings::Profile profile = settings_.profile();
  if (profile.contains("web_identity_token_file")) {
    return key_of({profile["role_arn"], profile["web_identity_token_file"]});
  }
  if (profile.contains("aws_access_key_id")) {
    return whole({profile["aws_access_key_id"], profile["aws_secret_access_key"],
                  profile["aws_session_token"]},
                 "the profile's aws_access_key_id", "aws_secret_access_key");
  }
  fail(ErrorKind::Invalid,
       "there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
       "AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN, or put a key in ~/.aws/credentials");
}

void AwsCredentials::forget() {
  const std::scoped_lock lock(mutex_);
  session_.reset();
}

AwsKey AwsCredentials::key_of(const Role& role) {
  const std::scoped_lock lock(mutex_);
  const Time now = clock_.now();
  if (session_ && now < session_->renew_at) return session_->key;
  try {
    session_ = assume(role);
  } catch (const Error& error) {
    if (!session_ || now >= session_->expires_at) throw;
    log::warning("keeping the old key for S3 until {}: {}", format_timestamp(session_->expires_at),
                 error.what());
    session_->renew_at = std::min(session_->expires_at, after(now, kPauseAfterFailure));
  }
  return session_->key;
}

// The token's file is read each time, as Kubernetes replaces it.
AwsCredentials::Session AwsCredentials::assume(const Role& role) const {
  std::string url = settings_.endpoint("AWS_ENDPOINT_URL_STS");
  if (url.empty()) url = "https://" + aws_host("sts", settings_.region());
  const std::string name = settings_.variable("AWS_ROLE_SESSION_NAME");
  std::string form = fmt::format(
      "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleSessionName={}&WebIdentityToken={}",
      name.empty() ? "paddock" : escape_url_part(name),
      escape_url_part(trim(read_text_file(role.token_file, kMaxToken))));
  if (!role.arn.empty()) form += "&RoleArn=" + escape_url_part(role.arn);

  const Time asked = clock_.now();
  const http::Response reply = http::Client().send({.method = "POST", .url = url, .body = form});
  const std::optional<TemporaryKey> given = read_temporary_key(reply.body);
  if (!reply.ok() || !given) {
    const std::string code = xml_text(reply.body, "Code");
    const bool may_pass = reply.status >= 500 || reply.status == 429 || code == "Throttling" ||
                          code == "IDPCommunicationError";
    fail(may_pass ? ErrorKind::Unavailable : ErrorKind::Denied,
         "{} gave no key for the token in {} ({} {}: {}); check AWS_ROLE_ARN and whom that role "
         "trusts",
         displayable_url(url), role.token_file, reply.status, excerpt(code),
         excerpt(xml_text(reply.body, "Message"), 200));
  }
  return {.key = given->key,
          .renew_at = asked + (given->expires_at - asked) / 2,
          .expires_at = given->expires_at};
}

}  // namespace paddock::artifacts
