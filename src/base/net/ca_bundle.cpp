#include "base/net/ca_bundle.h"

#include <filesystem>

#include "base/os/machine.h"
#include "base/os/self_copy.h"
#include "base/os/shared_library.h"

namespace paddock::http {

std::optional<std::string> find_ca_bundle() {
  if (auto named = environment_variable("SSL_CERT_FILE")) return named;
  static const Path copied = program_folder() / kRuntimeFolder / kCopiedBundle;
  if (std::error_code unreadable; is_regular_file(copied, unreadable)) return copied.string();
  // Where Debian, Red Hat, SUSE and macOS keep theirs.
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code unreadable; std::filesystem::is_regular_file(file, unreadable)) return file;
  }
  return std::nullopt;
}

}  // namespace paddock::http
