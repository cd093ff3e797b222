#pragma once

#include <string>

#include "base/net/http_client.h"
#include "base/os/files.h"

namespace paddock::deploy::kube {

// Where to look. What is empty is chosen as kubectl would.
struct CredentialSource {
  Path kubeconfig;
  std::string context;
  Path service_account = "/var/run/secrets/kubernetes.io/serviceaccount";
};

struct Credentials {
  std::string server;
  std::string context;  // empty for a pod's service account
  std::string name_space = "default";
  http::Tls tls;
  std::string token;

  // When to read them again, in UTC as RFC 3339 writes it, so that texts compare as times do.
  // Empty for not until they are refused.
  std::string good_until;
};

// From the first of: the source's kubeconfig, the files in KUBECONFIG, the pod's service account,
// ~/.kube/config. Runs the user's exec plugin, if it has one. Throws Invalid for what is missing or
// malformed, and Unavailable if the plugin fails.
Credentials read_credentials(const CredentialSource& source);

}  // namespace paddock::deploy::kube
