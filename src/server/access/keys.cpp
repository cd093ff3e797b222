#include "server/access/keys.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/crypto/hash.h"
#include "base/json/field_reader.h"
#include "base/json/json_values.h"
#include "base/strings.h"

namespace paddock::access {
namespace {

constexpr size_t kMaxOwner = 64;
constexpr size_t kMaxLabel = 200;

void read_owner(FieldReader& fields, KeyRequest& request) {
  if (!fields.require("owner", request.owner)) return;
  const bool is_plain =
      to_lower(request.owner).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._@+-") ==
      std::string::npos;
  if (!is_plain || request.owner.empty() || request.owner.size() > kMaxOwner) {
    fields.complain("owner", fmt::format("must be 1 to {} letters, digits or ._@+-", kMaxOwner));
  } else if (request.owner == kFirstAdmin && request.role != Role::Admin) {
    fields.complain("owner", "is kept for admin keys; choose another name");
  }
}

void read_role(FieldReader& fields, Role& role) {
  std::string name(to_string(role));
  fields.read("role", name);
  if (const std::optional<Role> known = parse_role(name)) {
    role = *known;
    return;
  }
  const std::array<std::string, 4> names{"admin", "developer", "app", "voter"};
  fields.complain("role", fmt::format("'{}' is not admin, developer, app or voter{}", excerpt(name),
                                      did_you_mean(name, names)));
}

void read_limit(FieldReader& fields, std::string_view name, std::optional<int>& limit) {
  if (fields.read(name, limit) && *limit < 0) fields.complain(name, "must be 0 or more");
}

}  // namespace

KeyRequest read_key_request(const Json& body) {
  Problems problems;
  FieldReader fields(body, problems);
  KeyRequest request;
  read_role(fields, request.role);
  read_owner(fields, request);
  if (fields.read("label", request.label) && request.label.size() > kMaxLabel) {
    fields.complain("label", fmt::format("is longer than {} bytes", kMaxLabel));
  }
  read_limit(fields, "rate_limit", request.rate_limit);
  read_limit(fields, "quota", request.quota);
  if (request.quota && request.role != Role::Developer && request.role != Role::Voter) {
    fields.complain("quota", "is for a developer's key or an invite alone");
  }
  fields.refuse_unknown();
  problems.raise("key");
  return request;
}

std::string new_secret() { return "pk_" + random_hex(24); }

store::KeyRow issue_key(store::Sql& sql, const KeyRequest& request, std::string_view secret,
                        Time now) {
  store::KeyRow key{.id = "key_" + random_hex(6),
                    .owner = request.owner,
                    .role = std::string(to_string(request.role)),
                    .label = request.label,
                    .rate_limit = request.rate_limit,
                    .quota = request.quota,
                    .created = now};
  store::insert_key(sql, key, sha256(secret));
  return key;
}

store::KeyRow revoke_key(store::Database& database, std::string_view id, Time now) {
  const auto is_live_admin = [](const store::KeyRow& key) {
    return !key.revoked && parse_role(key.role) == Role::Admin;
  };
  store::KeyRow revoked;
  database.transact([&](store::Sql& sql) {
    store::revoke_key(sql, id, now);
    const std::vector<store::KeyRow> keys = store::list_keys(sql);
    const auto found = std::ranges::find(keys, id, &store::KeyRow::id);
    // The id is not quoted back: it may be a secret, given by mistake.
    if (found == keys.end())
      fail(ErrorKind::NotFound, "no key has that id; `paddock keys` lists them");
    if (std::ranges::none_of(keys, is_live_admin)) {
      fail(ErrorKind::Invalid, "that is the last admin key; create another before revoking it");
    }
    revoked = *found;
  });
  return revoked;
}

Json to_json(const store::KeyRow& key) {
  return {{"key_id", key.id},
          {"owner", key.owner},
          {"role", key.role},
          {"label", key.label},
          {"rate_limit", or_null(key.rate_limit)},
          {"quota", or_null(key.quota)},
          {"created_at", format_timestamp(key.created)},
          {"revoked_at", or_null(key.revoked.transform(format_timestamp))}};
}

}  // namespace paddock::access
