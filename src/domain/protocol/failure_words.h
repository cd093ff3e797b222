#pragma once

#include <string_view>

// Only its kind and its message come with an error from a worker, so whoever writes these words and
// whoever looks for them take them from here.
namespace paddock::protocol {

// Comes before anything that a remote endpoint said or failed to do.
inline constexpr std::string_view kEndpointWords = "the endpoint ";

// Begins the refusal of a circuit breaker that is open.
inline constexpr std::string_view kLeftAloneWords = "it has failed ";

// How the gateway joins a model's id and the cause of its failure.
inline constexpr std::string_view kModelFailureFormat = "model {}: {}";

}  // namespace paddock::protocol
