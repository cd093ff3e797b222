#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "base/net/http_client.h"
#include "server/deploy/kube/credentials.h"

namespace paddock::deploy::kube {

struct Resource {
  std::string_view version;  // an object's apiVersion
  std::string_view kind;
  std::string_view plural;
};

inline constexpr Resource kJobs{"batch/v1", "Job", "jobs"};
inline constexpr Resource kServices{"serving.kserve.io/v1beta1", "InferenceService",
                                    "inferenceservices"};
inline constexpr Resource kSecrets{"v1", "Secret", "secrets"};
inline constexpr Resource kPods{"v1", "Pod", "pods"};
inline constexpr Resource kEvents{"v1", "Event", "events"};

// One namespace of a Kubernetes API server. Credentials are read again when they expire or are
// refused. A refusal is thrown with the server's own words, and as Unavailable if trying again may
// help. Any thread may call.
class Api {
 public:
  // An empty `name_space` is that of the credentials.
  Api(CredentialSource source, const std::string& name_space);

  const std::string& name_space() const { return name_space_; }

  std::optional<Json> find(const Resource& resource, std::string_view name) const;
  std::vector<Json> list(const Resource& resource, std::string_view label_selector,
                         std::string_view field_selector = "") const;

  // Both refuse unknown fields. `create` gives nothing if the name is taken. `apply` creates the
  // object or takes back the fields that it names, and leaves all others.
  std::optional<Json> create(const Resource& resource, const Json& object) const;
  Json apply(const Resource& resource, const Json& object) const;

  // Throws as `create` would, webhooks included, and stores nothing.
  void dry_run(const Resource& resource, const Json& object) const;

  // Spares a later object of the same name, if this one has a uid. It stays listed until its pods
  // are gone. One that is gone already is no error.
  void remove(const Resource& resource, const Json& object) const;

  // Lines that each begin with a timestamp and a space, from the second of `since` on.
  std::string read_log(std::string_view pod, std::string_view container,
                       std::string_view since) const;

 private:
  std::string path_of(const Resource& resource, std::string_view name = "") const;
  Credentials credentials(bool were_refused) const;
  http::Response call(std::string method, const std::string& path, std::string body = "") const;

  CredentialSource source_;
  std::string name_space_;
  http::Client http_;
  mutable std::mutex mutex_;
  mutable Credentials credentials_;
};

}  // namespace paddock::deploy::kube
