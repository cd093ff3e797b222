#pragma once

#include <optional>
#include <string>

namespace paddock::http {

// What a copy of this program calls the authorities that its original trusted.
inline constexpr const char* kCopiedBundle = "ca-certificates.crt";

// The file of trusted authorities: SSL_CERT_FILE, else a copy's own, else the system's. Conda's
// libcurl knows only conda's authorities, which lack any that an administrator has added.
std::optional<std::string> find_ca_bundle();

}  // namespace paddock::http
