#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "server/arena/battles/field.h"
#include "server/arena/options.h"
#include "server/lifecycle/submissions.h"

namespace paddock::arena {

// What the arena does with one submission, and why.
struct Ruling {
  enum class Action {
    Wait,  // for more votes
    Keep,
    Exempt,  // it is outside the top K, but may not be retired
    Retire,
    TearDown,
    Reinstate,  // the votes that retired it no longer count
  };

  std::string submission_id;
  Action action = Action::Wait;
  std::string reason;
  Json figures;          // those of the reason; null where it has none
  bool is_news = false;  // a Keep that is to be remembered until the top K changes
};

inline constexpr auto kActionNames =
    enum_names<Ruling::Action>("wait", "keep", "exempt", "retire", "tear_down", "reinstate");

// Keeps the top K of the people's board. Any thread, and any server, may call.
struct Retirement {
  store::Database& database;
  lifecycle::Submissions& submissions;
  const Clock& clock;
  const Options& options;

  // A ruling on each entrant, best first, and then on each retired model that is to come back
  // or whose grace is over. Changes nothing.
  std::vector<Ruling> plan(const Field& field) const;

  // Carries the plan out. In what it returns, a step that something has come to forbid is Exempt.
  std::vector<Ruling> apply(const Field& field) const;

  // Carries out only the plan's reinstatements.
  void reinstate(const Field& field) const;
};

}  // namespace paddock::arena
