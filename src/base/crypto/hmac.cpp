#include "base/crypto/hmac.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/error.h"

namespace paddock {

std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(),
           reinterpret_cast<unsigned char*>(digest.data()), nullptr) == nullptr) {
    fail(ErrorKind::Internal, "OpenSSL cannot compute an HMAC");
  }
  return digest;
}

}  // namespace paddock
