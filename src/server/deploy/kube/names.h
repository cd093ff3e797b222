#pragma once

#include <string>
#include <string_view>

namespace paddock::deploy::kube {

// KServe's host name, "<name>-predictor-<namespace>", must fit a DNS label of 63 characters.
inline constexpr size_t kMaxNameWithNamespace = 52;
inline constexpr size_t kMaxNamespace = 42;

// Whether it is lower-case letters, digits and inner dashes, as a namespace must be.
bool is_dns_label(std::string_view text);

// "<stem>-<purpose>-<hash of identity>", which starts with a letter and fits beside the namespace.
// The stem is cut first, and then the purpose, which may be empty.
std::string object_name(std::string_view stem, std::string_view purpose, std::string_view identity,
                        std::string_view name_space);

}  // namespace paddock::deploy::kube
