#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/enum_names.h"
#include "server/store/database.h"

// What the arena has decided: who stays, who goes, and whom it made champion.
namespace paddock::store {

enum class Decision { Kept, Retired };
inline constexpr auto kDecisionNames = enum_names<Decision>("kept", "retired");

struct Verdict {
  Decision decision = Decision::Kept;
  std::string reason;
  std::string top_models;  // the ids of the top K at the time, which it holds for
  Time decided;

  // The digest of the voters who were voided or demoted when the votes decided it. Absent if no
  // votes did.
  std::optional<std::string> voided;
  int64_t battles = 0;  // that the model had then; 0 if that is not known
};

void save_verdict(Sql& sql, std::string_view submission_id, const Verdict& verdict);
void delete_verdict(Sql& sql, std::string_view submission_id, Decision decision);  // if it is that
std::optional<Verdict> find_verdict(Sql& sql, std::string_view submission_id);

// By submission id, leaving out those that are torn down.
using Verdicts = std::map<std::string, Verdict, std::less<>>;
Verdicts list_verdicts(Sql& sql);

// Where the arena last pointed an alias. If it points elsewhere now, an admin has pinned it.
struct Appointment {
  std::string submission_id;
  std::string reason;
  std::optional<std::string> voided;  // as in a verdict

  // Its Support::ranked_voided when it won the title. Absent if it did so before that was stored.
  std::optional<int64_t> voided_support;
  bool is_unproven =
      false;  // it has too few votes that count, and holds the alias for the apps' sake
};

void save_appointment(Sql& sql, std::string_view alias, const Appointment& appointment);
void delete_appointment(Sql& sql, std::string_view alias);
std::optional<Appointment> find_appointment(Sql& sql, std::string_view alias);

}  // namespace paddock::store
