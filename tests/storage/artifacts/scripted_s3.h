#pragma once

#include <cstdlib>
#include <map>
#include <mutex>

#include "base/net/http_server.h"
#include "base/os/machine.h"

namespace paddock::artifacts {

// While it lives, AWS's SDK sees these variables, and no key or file of whoever runs the tests.
class AwsVariables {
 public:
  AwsVariables() {
    for (const char* name :
         {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE",
          "AWS_DEFAULT_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL",
          "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL_STS", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
          "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
          "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"}) {
      set(name, "");
    }
    set("AWS_CONFIG_FILE", "/nonexistent");
    set("AWS_SHARED_CREDENTIALS_FILE", "/nonexistent");
    set("AWS_EC2_METADATA_DISABLED", "true");
  }
  AwsVariables(const AwsVariables&) = delete;
  AwsVariables& operator=(const AwsVariables&) = delete;
  ~AwsVariables() {
    for (const auto& [name, value] : before_) assign(name, value);
  }

  // An empty value unsets it.
  void set(const std::string& name, const std::string& value) {
    before_.emplace(name, environment_variable(name.c_str()).value_or(""));
    assign(name, value);
  }

 private:
  static void assign(const std::string& name, const std::string& value) {
    value.empty() ? ::unsetenv(name.c_str()) : ::setenv(name.c_str(), value.c_str(), 1);
  }

  std::map<std::string, std::string> before_;
};

inline http::Reply refusal(int status, std::string_view code) {
  return {status, "application/xml",
          fmt::format("<Error><Code>{0}</Code><Message>It was {0}.</Message></Error>", code)};
}

// Answers as a test tells it to, for the faults that a real store does not show on demand.
class ScriptedS3 {
 public:
  // "PUT /bucket/key" and, for a step of a multipart upload, " begin", " part" or " upload".
  using Script = std::function<http::Reply(const std::string& request, http::Call& call)>;

  // Clients that are made from now on come here.
  explicit ScriptedS3(Script script) : script_(std::move(script)) {
    variables.set("AWS_ENDPOINT_URL", url());
    variables.set("AWS_ACCESS_KEY_ID", "id");
    variables.set("AWS_SECRET_ACCESS_KEY", "secret");
  }

  AwsVariables variables;

  std::string url() const { return server_.url(); }

  std::vector<std::string> requests() {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

 private:
  http::Reply answer(http::Call& call) {
    const char* step = call.query("partNumber") ? " part"
                       : call.query("uploadId") ? " upload"
                       : call.query("uploads")  ? " begin"
                                                : "";
    call.body();
    const std::scoped_lock lock(mutex_);
    return script_(requests_.emplace_back(call.method() + " " + call.path() + step), call);
  }

  http::Routes routes() {
    http::Routes all;
    for (const char* method : {"GET", "PUT", "POST", "DELETE"}) {
      for (const char* pattern : {"/", "/{path...}"}) {
        all.add(method, pattern, std::bind_front(&ScriptedS3::answer, this));
      }
    }
    return all;
  }

  Script script_;
  std::mutex mutex_;
  std::vector<std::string> requests_;
  http::Server server_{routes()};
};

}  // namespace paddock::artifacts
