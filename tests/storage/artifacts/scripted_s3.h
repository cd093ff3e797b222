#pragma once

#include <map>
#include <mutex>

#include "base/net/http_server.h"
#include "storage/artifacts/s3/aws_settings.h"

namespace paddock::artifacts {

// Settings that see these variables alone, and no file of whoever runs the tests.
inline AwsSettings settings_of(std::map<std::string, std::string> variables) {
  variables.emplace("HOME", "/nonexistent");
  return AwsSettings([variables](const char* name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  });
}

inline http::Reply refusal(int status, std::string_view code) {
  return {status, "application/xml", fmt::format("<Error><Code>{}</Code></Error>", code)};
}

// Answers as a test tells it to, for the faults that a real store does not show on demand.
class ScriptedS3 {
 public:
  // "PUT /bucket/key" and, for a step of a multipart upload, " begin", " part" or " upload".
  using Script = std::function<http::Reply(const std::string& request, http::Call& call)>;

  explicit ScriptedS3(Script script) : script_(std::move(script)) {}

  std::string url() const { return server_.url(); }

  AwsSettings settings() const {
    return settings_of({{"AWS_ENDPOINT_URL", url()},
                        {"AWS_ACCESS_KEY_ID", "id"},
                        {"AWS_SECRET_ACCESS_KEY", "secret"}});
  }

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
