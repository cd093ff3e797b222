#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json/json.h"
#include "server/deploy/cluster_options.h"

// KServe's deployment modes, and what adds replicas in each.
namespace paddock::deploy::kube {

inline constexpr const char* kModeNote = "serving.kserve.io/deploymentMode";

// KServe renamed its modes in 0.16. Before, it knows only the legacy names.
std::string_view mode_name(ServingMode mode, bool is_legacy = false);

// From either name.
std::optional<ServingMode> parse_mode(std::string_view name);

// The mode that an InferenceService was made in, as KServe spells it. It can never be changed.
// Empty if the object does not say.
std::string recorded_mode(const Json& service);

// Whether the profile asks for more GPU workers than can be had, as nothing measures their load.
bool lacks_autoscaler(const ClusterOptions& options, const HardwareProfile& profile);

// States the profile's mode, replicas and autoscaler in an InferenceService that has its name.
void add_scaling(const ClusterOptions& options, const HardwareProfile& profile, Json& service);

}  // namespace paddock::deploy::kube
