#include "server/arena/public_name.h"

#include <fmt/format.h>

#include "base/crypto/hash.h"
#include "server/store/votes/seeds.h"

namespace paddock::arena {

std::string public_name(store::Sql& sql, std::string_view owner) {
  constexpr size_t kDigits = 10;
  if (!is_address(owner)) return std::string(owner);
  const std::string seed = store::seed_named(sql, "owners");
  return "developer-" + sha256(fmt::format("{} under {}.", owner, seed)).substr(0, kDigits);
}

}  // namespace paddock::arena
