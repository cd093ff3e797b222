#pragma once

#include <memory>
#include <string>

#include "base/clock.h"

namespace Aws::Client {
struct ClientConfiguration;
}  // namespace Aws::Client

// Sets up AWS's SDK from the variables and files that AWS's own tools read. The first use starts
// it. The instance metadata service is asked only if AWS_EC2_METADATA_DISABLED is "false".
namespace paddock::artifacts {

// `service` is "s3" or "sts". Throws Invalid for a wrong profile, region or endpoint.
Aws::Client::ClientConfiguration aws_configuration(const std::string& service);

struct AwsKey {
  std::string id;
  std::string secret;
  std::string session_token;  // of a temporary key
};

// The first of: AWS_ACCESS_KEY_ID, a web identity token, the profile, the container's credentials
// endpoint, the instance's role. Any thread may call.
class AwsCredentials {
 public:
  explicit AwsCredentials(const Clock& clock = system_clock());
  AwsCredentials(const AwsCredentials&) = delete;
  AwsCredentials& operator=(const AwsCredentials&) = delete;
  ~AwsCredentials();

  // Ask for each request, since keys are rotated and expire. Throws Invalid if there is none,
  // Denied if a token is refused, and Unavailable if the service that gives keys is down.
  AwsKey key();

 private:
  class Sources;
  std::unique_ptr<Sources> sources_;
};

}  // namespace paddock::artifacts
