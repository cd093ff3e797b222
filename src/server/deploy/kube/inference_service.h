#pragma once

#include <memory>

#include "server/deploy/kube/workloads.h"

namespace paddock::deploy::kube {

// Makes the launch's InferenceService unless it exists, and returns once that has answered a real
// request: KServe may call it ready while its predictor still answers 503.
std::unique_ptr<Service> start_inference_service(const Workloads& workloads, const Launch& launch,
                                                 const std::stop_token& stop);

}  // namespace paddock::deploy::kube
