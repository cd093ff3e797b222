#include "base/crypto/hash.h"

#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <array>
#include <vector>

#include "base/error.h"
#include "base/os/files.h"

namespace paddock {
namespace {

std::string to_hex(std::span<const unsigned char> bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

void expect_success(int status) {
  if (status != 1) fail(ErrorKind::Internal, "OpenSSL failed; check its installation");
}

}  // namespace

Hasher::Hasher(Algorithm algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const EVP_MD* digest = algorithm == Algorithm::Sha256 ? EVP_sha256() : EVP_sha1();
  expect_success(EVP_DigestInit_ex(context_.get(), digest, nullptr));
}

void Hasher::update(std::span<const std::byte> bytes) {
  expect_success(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

void Hasher::update_from_file(const Path& path, const std::function<void(uint64_t)>& on_progress) {
  File file(path, File::Mode::Read);
  std::vector<std::byte> buffer(size_t{1} << 20U);
  uint64_t done = 0;
  while (const size_t got = file.read(buffer)) {
    update(std::span(buffer).first(got));
    done += got;
    if (on_progress) on_progress(done);
  }
}

std::string Hasher::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  expect_success(EVP_DigestFinal_ex(context_.get(), digest.data(), &size));
  return to_hex(std::span(digest).first(size));
}

std::string sha256(std::string_view bytes) {
  Hasher hasher;
  hasher.update(bytes);
  return hasher.finish();
}

std::string sha256_of_file(const Path& path) {
  Hasher hasher;
  hasher.update_from_file(path);
  return hasher.finish();
}

std::string random_hex(size_t bytes) {
  std::vector<unsigned char> random(bytes);
  expect_success(RAND_bytes(random.data(), static_cast<int>(bytes)));
  return to_hex(random);
}

bool same_secret(std::string_view given, std::string_view expected) {
  const std::string left = sha256(given);
  const std::string right = sha256(expected);
  return CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

}  // namespace paddock
