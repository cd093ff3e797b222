#include "domain/protocol/tenants/tenant.h"

#include <fmt/format.h>

#include "base/crypto/hash.h"
#include "base/crypto/hmac.h"

namespace paddock::protocol {
namespace {

constexpr std::string_view kCheckMark = "check:";

}  // namespace

Tenant tenant_named(std::string_view name) {
  return {std::string(name.starts_with("voter:") ? "voters" : name), std::string(name)};
}

std::string to_header(const Tenant& tenant, std::string_view secret) {
  const auto digest = [&](std::string_view name) { return sha256(hmac_sha256(secret, name)); };
  return fmt::format("{}{}/{}", tenant.is_check ? kCheckMark : "", digest(tenant.group),
                     digest(tenant.member));
}

Tenant parse_tenant_header(std::string_view header) {
  const bool is_check = header.starts_with(kCheckMark);
  if (is_check) header.remove_prefix(kCheckMark.size());
  const size_t slash = header.rfind('/');
  const std::string_view member =
      slash == std::string_view::npos ? header : header.substr(slash + 1);
  return {std::string(header.substr(0, slash)), std::string(member), is_check};
}

}  // namespace paddock::protocol
