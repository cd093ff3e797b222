#pragma once

#include <string>
#include <string_view>

namespace paddock {

// The 32 bytes themselves, not their hex.
std::string hmac_sha256(std::string_view key, std::string_view message);

}  // namespace paddock
