#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace paddock::access {

// From the most rights to the fewest. A voter came by an invite link.
enum class Role { Admin, Developer, App, Voter };

std::string_view to_string(Role role);
std::optional<Role> parse_role(std::string_view name);

// The key_id of commands on the server's own machine, whose key is not stored.
inline constexpr std::string_view kLocalKeyId = "local";

// Who is behind a request.
struct Caller {
  std::string key_id;
  std::string owner;
  Role role = Role::App;

  // The key's own, in place of the policy's.
  std::optional<int> quota;
  std::optional<int> rate_limit;

  // An invited voter's id, which the server chose. It overrides any user_id that they send.
  std::optional<std::string> voter_id;

  // Keeps the caller's prompts and queue share apart from others'. Each invited voter is a tenant.
  std::string tenant() const { return voter_id ? "voter:" + *voter_id : "owner:" + owner; }
};

// What a route does. Every route but the probes names one.
enum class Action {
  Vote,        // start a battle, and vote on it
  Chat,        // talk to a model, and list those that serve
  Read,        // cards, logs and aliases
  Submit,      // submit, preview, upload, blend
  Manage,      // change a submission's status
  Monitor,     // metrics and the API's description
  Administer,  // keys, moving aliases, and exempting a submission from retirement
};

// The least role that may do it.
Role role_needed(Action action);

// Whether the caller's role allows the action. The `require` form throws Denied instead.
bool has_role_for(const Caller& caller, Action action);
void require_role(const Caller& caller, Action action);

// The same, for a submission of `owner`. A developer may act only on their own.
bool may_act_on(const Caller& caller, Action action, std::string_view owner);

}  // namespace paddock::access
