#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "domain/submission/record.h"
#include "server/lifecycle/gate.h"
#include "server/store/models/aliases.h"

// Names, such as "production", that an admin moves between submissions. An alias always points at
// one that may serve: a target cannot be deactivated, and a stopped one cannot become a target.
namespace paddock::lifecycle {

// The one that the arena moves.
inline constexpr std::string_view kChampionAlias = "champion";

struct Alias {
  std::string name;
  store::AliasTarget target;
  std::vector<store::AliasTarget> previous;  // where rollbacks would lead, nearest first
};

// Whether a name can stand where a submission's id does. The second throws Invalid, saying that it
// cannot be `what`: "an alias".
bool is_model_name(std::string_view name);
void check_model_name(std::string_view name, std::string_view what);

// The submission with this id, or the one that this alias points at. Throws NotFound.
submission::Record resolve_model(store::Sql& sql, std::string_view name);

Alias get_alias(store::Sql& sql, std::string_view name);  // throws NotFound
std::vector<Alias> list_aliases(store::Sql& sql);

// Each is one transaction, and writes to the logs of the submissions concerned.
struct AliasEditor {
  store::Database& database;
  const Clock& clock;
  std::string actor;
  Gate gate;  // a new target must pass it

  Alias set(std::string_view name, std::string_view submission_id) const;
  Alias roll_back(std::string_view name) const;
  Alias remove(std::string_view name) const;  // returns it as it was

  // Within the caller's transaction instead.
  Alias set(store::Sql& sql, std::string_view name, std::string_view submission_id) const;
};

}  // namespace paddock::lifecycle
