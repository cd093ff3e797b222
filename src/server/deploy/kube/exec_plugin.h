#pragma once

#include "base/json/json.h"
#include "server/deploy/kube/credentials.h"

namespace paddock::deploy::kube {

// Runs the program that a kubeconfig's `exec` section names, such as `aws eks get-token`, without a
// shell or a terminal, and puts what it prints in `credentials`. `folder` is the kubeconfig's.
void run_exec_plugin(const Json& plugin, const Path& folder, Credentials& credentials);

}  // namespace paddock::deploy::kube
