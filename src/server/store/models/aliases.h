#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/store/database.h"

// An alias is a stack of targets, and means the one on top.
namespace paddock::store {

struct AliasTarget {
  std::string submission_id;
  std::string set_by;
  Time set_at;
};

void push_alias_target(Sql& sql, std::string_view name, const AliasTarget& target);
void pop_alias_target(Sql& sql, std::string_view name);
void delete_alias(Sql& sql, std::string_view name);

// The top `max`, newest first. Empty if there is no such alias.
std::vector<AliasTarget> alias_targets(Sql& sql, std::string_view name, int max);

// Both in order of name.
std::vector<std::string> alias_names(Sql& sql);
std::vector<std::string> aliases_of(Sql& sql, std::string_view submission_id);

}  // namespace paddock::store
