#include "storage/artifacts/s3/aws_setup.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/auth/GeneralHTTPCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/core/internal/AWSHttpResourceClient.h>
#include <aws/core/utils/DNS.h>
#include <aws/sts/STSClient.h>
#include <aws/sts/model/AssumeRoleWithWebIdentityRequest.h>

#include <algorithm>
#include <mutex>
#include <optional>

#include "base/error.h"
#include "base/log.h"
#include "base/net/ca_bundle.h"
#include "base/net/url.h"
#include "base/os/files.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "storage/artifacts/s3/stoppable_http.h"

namespace paddock::artifacts {
namespace {

// Empty if it is unset.
std::string aws_variable(const char* name) {
  return std::string(trim(environment_variable(name).value_or("")));
}

bool may_ask_instance() { return to_lower(aws_variable("AWS_EC2_METADATA_DISABLED")) == "false"; }

// It is never shut down, since other threads may use it until the process ends.
void start_sdk() {
  static std::once_flag once;
  std::call_once(once, [] {
    Aws::SDKOptions options;
    options.loggingOptions.logLevel = Aws::Utils::Logging::LogLevel::Off;
    options.httpOptions.compliantRfc3986Encoding = true;
    options.httpOptions.httpClientFactory_create_fn = stoppable_http_factory;
    // Requests go through libcurl, so the SDK's own event loop and TLS would only cost threads.
    options.ioOptions.clientBootstrap_create_fn = [] { return nullptr; };
    options.ioOptions.tlsConnectionOptions_create_fn = [] { return nullptr; };
    Aws::InitAPI(options);
    // Configurations that the SDK makes for itself ask this client for a region. Setting the
    // variable would stop that too, but child processes such as `aws eks get-token` inherit it.
    if (!may_ask_instance()) Aws::Internal::CleanupEC2MetadataClient();
  });
}

// Space around a key, as a mounted secret often has, is dropped.
AwsKey trimmed_key(const Aws::Auth::AWSCredentials& given) {
  return {std::string(trim(given.GetAWSAccessKeyId())), std::string(trim(given.GetAWSSecretKey())),
          std::string(trim(given.GetSessionToken()))};
}

// The SDK's own provider for this cannot use an endpoint such as MinIO's, and does not say why a
// token was refused.
class WebIdentityKeys {
 public:
  WebIdentityKeys(const Aws::Client::ClientConfiguration& configuration, const Clock& clock)
      : role_(configuration.credentialProviderConfig.stsCredentialsProviderConfig),
        sts_(std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>(), configuration),
        clock_(clock) {}

  AwsKey key() {
    constexpr Seconds kPauseAfterFailure{30};
    const Time now = clock_.now();
    try {
      if (now >= renew_at_) renew(now);
    } catch (const Error& error) {
      if (now >= expires_at_) throw;
      log::warning("keeping the old key for S3 until {}: {}", format_timestamp(expires_at_),
                   error.what());
      renew_at_ = std::min(expires_at_, after(now, kPauseAfterFailure));
    }
    return key_;
  }

 private:
  // The token's file is read each time, as Kubernetes replaces it.
  void renew(Time now) {
    constexpr uint64_t kMaxToken = uint64_t{1} << 16U;
    Aws::STS::Model::AssumeRoleWithWebIdentityRequest request;
    request.SetWebIdentityToken(std::string(trim(read_file(role_.tokenFilePath, kMaxToken))));
    request.SetRoleSessionName(role_.sessionName.empty() ? "paddock" : role_.sessionName);
    if (!role_.roleArn.empty()) request.SetRoleArn(role_.roleArn);
    const auto outcome = sts_.AssumeRoleWithWebIdentity(request);
    const auto& given = outcome.GetResult().GetCredentials();
    if (given.GetAccessKeyId().empty()) {
      const auto& error = outcome.GetError();
      const int status = static_cast<int>(error.GetResponseCode());
      const bool is_down = error.ShouldRetry() || status >= 500;
      const std::string said =
          fmt::format("{} {} {}", status > 0 ? std::to_string(status) : "",
                      excerpt(error.GetExceptionName()), excerpt(error.GetMessage(), 200));
      fail(is_down ? ErrorKind::Unavailable : ErrorKind::Denied,
           "STS gave no key for the token in {} ({}); check {}", role_.tokenFilePath, trim(said),
           is_down ? "that it can be reached, and AWS_ENDPOINT_URL_STS"
                   : "AWS_ROLE_ARN and whom that role trusts");
    }
    key_ = {given.GetAccessKeyId(), given.GetSecretAccessKey(), given.GetSessionToken()};
    expires_at_ = Time(std::chrono::milliseconds(given.GetExpiration().Millis()));
    renew_at_ = now + (expires_at_ - now) / 2;
  }

  Aws::Client::ClientConfiguration::CredentialProviderConfiguration::
      STSCredentialsCredentialProviderConfiguration role_;
  Aws::STS::STSClient sts_;
  const Clock& clock_;
  AwsKey key_;
  Time renew_at_;
  Time expires_at_;
};

}  // namespace

Aws::Client::ClientConfiguration aws_configuration(const std::string& service) {
  start_sdk();
  Aws::Client::ClientConfiguration configuration({.shouldDisableIMDS = !may_ask_instance()});
  const std::string& profile = configuration.profileName;
  if (profile != "default" && !Aws::Config::HasCachedConfigProfile(profile) &&
      !Aws::Config::HasCachedCredentialsProfile(profile)) {
    fail(ErrorKind::Invalid, "AWS_PROFILE names '{}', which is in neither {} nor {}",
         excerpt(profile),
         Aws::Auth::ProfileConfigFileAWSCredentialsProvider::GetCredentialsProfileFilename(),
         Aws::Auth::GetConfigProfileFilename());
  }

  // Unlike AWS's other tools, the SDK would prefer AWS_DEFAULT_REGION.
  configuration.region = trim(environment_variable("AWS_REGION").value_or(configuration.region));
  if (!Aws::Utils::IsValidDnsLabel(configuration.region)) {
    fail(ErrorKind::Invalid, "'{}' is not a region; set AWS_REGION to one such as eu-west-1",
         excerpt(configuration.region));
  }

  std::string& endpoint = configuration.endpointOverride;
  endpoint = trim(Aws::Config::EndpointResolver::EndpointSource(service, profile));
  try {
    configuration.allowSystemProxy = endpoint.empty() || !parse_url(endpoint).is_loopback();
  } catch (const Error& error) {
    fail(ErrorKind::Invalid, "AWS_ENDPOINT_URL_{} or AWS_ENDPOINT_URL: {}",
         Aws::Config::EndpointResolver::ToEnvSuffix(service), error.what());
  }
  configuration.caFile = http::find_ca_bundle().value_or("");
  configuration.caPath = aws_variable("SSL_CERT_DIR");
  configuration.connectTimeoutMs = 10'000;
  configuration.requestTimeoutMs = 60'000;  // of silence
  configuration.followRedirects = Aws::Client::FollowRedirectsPolicy::NEVER;
  // Every request to S3 waits while a key is renewed, and the SDK would try for 25 s.
  configuration.retryStrategy =
      std::make_shared<Aws::Client::DefaultRetryStrategy>(/*maxRetries=*/3, /*scaleFactor=*/250);
  return configuration;
}

// The SDK's default chain would ask the instance, and pass over a source that fails in silence.
class AwsCredentials::Sources {
 public:
  Sources(const Aws::Client::ClientConfiguration& sts, const Clock& clock)
      : profile_name_(sts.profileName), profile_(profile_name_.c_str(), /*refreshRateMs=*/-1) {
    if (!sts.credentialProviderConfig.stsCredentialsProviderConfig.tokenFilePath.empty()) {
      web_identity_.emplace(sts, clock);
    }
    const std::string path = aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const std::string url = aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (!path.empty() || !url.empty()) {
      container_.emplace(path, url, aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
                         aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"));
    } else if (may_ask_instance()) {
      instance_.emplace(sts.credentialProviderConfig);
    }
  }

  AwsKey key() {
    const std::scoped_lock lock(mutex_);
    AwsKey key = trimmed_key(Aws::Auth::EnvironmentAWSCredentialsProvider().GetAWSCredentials());
    if (key.id.empty() && web_identity_) return web_identity_->key();
    if (key.id.empty()) key = trimmed_key(profile_.GetAWSCredentials());
    if (key.id.empty()) {
      key = trimmed_key(Aws::Config::GetCachedConfigProfile(profile_name_).GetCredentials());
    }
    if (key.id.empty()) return key_of_machine();
    if (key.secret.empty()) {
      fail(ErrorKind::Invalid,
           "AWS_ACCESS_KEY_ID is set without AWS_SECRET_ACCESS_KEY, as a variable or in the "
           "profile; set both or neither");
    }
    return key;
  }

 private:
  AwsKey key_of_machine() {
    if (container_) {
      return ask(*container_, "the container's credentials endpoint",
                 "the AWS_CONTAINER_ variables, and that the pod or task has a role");
    }
    if (instance_) return ask(*instance_, "the instance metadata service", "the instance's role");
    fail(ErrorKind::Invalid,
         "there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
         "AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN, or put a key in ~/.aws/credentials; to use "
         "an EC2 instance's role, set AWS_EC2_METADATA_DISABLED=false");
  }

  static AwsKey ask(Aws::Auth::AWSCredentialsProvider& provider, std::string_view name,
                    std::string_view to_check) {
    AwsKey key = trimmed_key(provider.GetAWSCredentials());
    if (key.id.empty()) fail(ErrorKind::Unavailable, "{} gave no key; check {}", name, to_check);
    return key;
  }

  std::mutex mutex_;
  std::string profile_name_;
  Aws::Auth::ProfileConfigFileAWSCredentialsProvider profile_;  // reads its file each time
  std::optional<WebIdentityKeys> web_identity_;
  std::optional<Aws::Auth::GeneralHTTPCredentialsProvider> container_;
  std::optional<Aws::Auth::InstanceProfileCredentialsProvider> instance_;
};

AwsCredentials::AwsCredentials(const Clock& clock)
    : sources_(std::make_unique<Sources>(aws_configuration("sts"), clock)) {}

AwsCredentials::~AwsCredentials() = default;

AwsKey AwsCredentials::key() { return sources_->key(); }

}  // namespace paddock::artifacts
