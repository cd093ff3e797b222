#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "base/clock.h"
#include "storage/artifacts/s3/aws_settings.h"

namespace paddock::artifacts {

struct AwsKey {
  std::string id;
  std::string secret;
  std::string session_token;  // of a temporary key
};

// The first of: AWS_ACCESS_KEY_ID, a web identity token, the profile in the shared files. The
// instance metadata service is never asked. Any thread may call.
class AwsCredentials {
 public:
  explicit AwsCredentials(AwsSettings settings, const Clock& clock = system_clock())
      : settings_(std::move(settings)), clock_(clock) {}

  // Ask for each request: the files are read afresh, and a role's key is renewed halfway through
  // its life. Throws Invalid if there is none, and Denied if the token is refused.
  AwsKey key();

  // For when the store says that the key has expired.
  void forget();

 private:
  struct Role {
    std::string arn;
    std::string token_file;
  };
  struct Session {
    AwsKey key;
    Time renew_at;
    Time expires_at;
  };

  AwsKey key_of(const Role& role);
  Session assume(const Role& role) const;

  const AwsSettings settings_;
  const Clock& clock_;
  std::mutex mutex_;
  std::optional<Session> session_;
};

}  // namespace paddock::artifacts
