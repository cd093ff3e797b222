#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace paddock {

// Digests are lower-case hex throughout.
class Hasher {
 public:
  enum class Algorithm { Sha256, Sha1 };

  explicit Hasher(Algorithm algorithm = Algorithm::Sha256);

  void update(std::span<const std::byte> bytes);
  void update(std::string_view text) { update(std::as_bytes(std::span(text))); }

  // `on_progress` hears how many of the file's bytes are done.
  void update_from_file(const std::filesystem::path& path,
                        const std::function<void(uint64_t)>& on_progress = {});

  // Call once.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256(std::string_view bytes);
std::string sha256_of_file(const std::filesystem::path& path);

// Unpredictable, so fit for keys. The result has two letters for each byte.
std::string random_hex(size_t bytes);

// Takes a time that does not depend on where the two differ.
bool same_secret(std::string_view given, std::string_view expected);

}  // namespace paddock
