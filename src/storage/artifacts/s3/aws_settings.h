#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/machine.h"

namespace paddock::artifacts {

// What AWS's own tools are told, in variables and in ~/.aws/{credentials,config}.
class AwsSettings {
 public:
  using Variables = std::function<std::optional<std::string>(const char* name)>;
  using Profile = std::map<std::string, std::string>;

  explicit AwsSettings(Variables variables = environment_variable)
      : variables_(std::move(variables)) {}

  // Empty if unset. Space around it, as a mounted secret often has, is dropped.
  std::string variable(const char* name) const;

  // The keys of the chosen profile, read afresh. Throws Invalid if AWS_PROFILE names none.
  Profile profile() const;

  std::string region() const;

  // With no final slash, or empty for AWS's own. `specific` is such as "AWS_ENDPOINT_URL_S3".
  std::string endpoint(const char* specific) const;

 private:
  Variables variables_;
};

// AWS's own host for a service, such as "s3.eu-west-1.amazonaws.com".
std::string aws_host(std::string_view service, std::string_view region);

bool is_region(std::string_view name);

}  // namespace paddock::artifacts
