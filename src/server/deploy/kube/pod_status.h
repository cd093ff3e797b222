#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "base/os/process.h"

// What Kubernetes and KServe say of work that is starting.
namespace paddock::deploy::kube {

// Such as "a free GPU (0/3 nodes are available: ...)" while no node can take any of the pods; else
// empty. Throws if one of them cannot start as it is. The Secret of `owner` may come a moment late.
std::string awaited_by(const std::vector<Json>& pods, std::string_view owner);

// The same, from a controller's `message` on why it made no pod.
std::string awaited_without_pod(std::string_view message);

// From the `terminated` state of a container, where a signal shows as 128 more than its number.
ExitStatus exit_status_of(const Json& terminated);

// Throws the reason if KServe has given up on an InferenceService.
void check_model_status(const Json& service);

// Throws the reason if KServe cannot make what an InferenceService needs. Some reasons are only
// among its `events`, and before KServe 0.16 all are.
void check_reconciliation(const Json& service, const std::vector<Json>& events);

// Inside the cluster. Empty until KServe has made the route.
std::string address_of(const Json& service);

// Those that take requests.
std::vector<Json> ready_among(std::vector<Json> pods);

// Whether a request is worth sending. An update that fails to roll out turns `Ready` false, while
// the earlier pods, or Knative's earlier revision, still serve.
bool may_serve(const Json& service, const std::vector<Json>& pods);

}  // namespace paddock::deploy::kube
