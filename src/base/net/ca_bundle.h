#pragma once

#include <optional>
#include <string>

namespace paddock::http {

// The file of trusted authorities: SSL_CERT_FILE, else the system's. Conda's libcurl knows only
// conda's authorities, which lack any that an administrator has added.
std::optional<std::string> find_ca_bundle();

}  // namespace paddock::http
