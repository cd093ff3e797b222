#include "base/net/ca_bundle.h"

#include <filesystem>

#include "base/os/machine.h"

namespace paddock::http {

std::optional<std::string> find_ca_bundle() {
  if (auto named = environment_variable("SSL_CERT_FILE")) return named;
  // Where Debian, Red Hat, SUSE and macOS keep theirs.
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code unreadable; std::filesystem::is_regular_file(file, unreadable)) return file;
  }
  return std::nullopt;
}

}  // namespace paddock::http
