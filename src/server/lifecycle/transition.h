#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

#include "domain/submission/record.h"
#include "server/store/database.h"

namespace paddock::lifecycle {

// Why a status changed. The log shows it as "deactivate by arena: REASON".
struct Cause {
  std::string actor;   // a key's owner, or the part of Paddock that decided, such as "arena"
  std::string reason;  // the true one, in words and with its figures; empty if a user just asked
  Json figures;        // the same figures as an object, for webhooks; or null
};

struct Transition {
  std::string_view submission_id;
  submission::Status from;
  submission::Status to;
  Time time;
  std::string explanation;  // what follows "from -> to: " in the log
  Cause cause;
  submission::Level level = submission::Level::Info;
};

// The one way that a status changes: a compare-and-set, its log line and its webhook messages, in
// the caller's transaction. False, with nothing written, unless the status is `from`.
bool make_transition(store::Sql& sql, const Transition& transition);

}  // namespace paddock::lifecycle
