#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace paddock::protocol {

// On whose behalf a request is made. Tenants share no cache. Whatever is scarce is divided equally
// between groups, and a group's part between its members, so that a crowd counts as one.
struct Tenant {
  std::string group;
  std::string member;     // unique among all groups
  bool is_check = false;  // Paddock's own load on a submission, which no user waits for

  auto operator<=>(const Tenant&) const = default;
};

// From "owner:NAME", who is a group of one, or "voter:ID", who is one of the group "voters".
Tenant tenant_named(std::string_view name);

// The gateway tells a worker in this header, and never in the body, which a client writes. Callers
// that send none are one tenant, with empty names.
inline constexpr std::string_view kTenantHeader = "X-Paddock-Tenant";

// The header holds digests in place of names, which nobody can work out without `secret`.
std::string to_header(const Tenant& tenant, std::string_view secret);
Tenant parse_tenant_header(std::string_view header);

}  // namespace paddock::protocol
