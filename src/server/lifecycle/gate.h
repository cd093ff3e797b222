#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/submission/record.h"
#include "server/store/database.h"

namespace paddock::lifecycle {

// Decides which submissions may have app traffic: chats from apps, a place in a blend, behind an
// alias, in a battle or in an experiment. Whatever hands out such traffic asks here each time, so
// a new threshold binds the submissions that are deployed already.
struct Gate {
  // What the lower bound of the family-friendly score must reach. Without it, the status decides.
  std::optional<double> threshold;

  // Stands for the server's judge and conversations. A score with another `basis` is stale.
  std::string basis;

  // Nothing if it may have traffic, as a blend may while any member may. Else why not, with the way
  // out, worded to follow the id: "is inactive, not deployed; see ...".
  std::optional<std::string> objection(store::Sql& sql, const submission::Record& record) const;

  bool admits(store::Sql& sql, const submission::Record& record) const {
    return !objection(sql, record);
  }

  // Why the submission should be scored again, if it has a score and should: "it was made with
  // ...".
  std::optional<std::string_view> reason_to_renew(const submission::Record& record) const;

  // Whether it is held only until a score is renewed: its own or, for a blend, a member's.
  bool awaits_renewal(store::Sql& sql, const submission::Record& record) const;

  // Throws the objection: as Unavailable while it awaits renewal, and else as Invalid, which
  // OpenAI's clients do not retry.
  void require(store::Sql& sql, const submission::Record& record) const;
};

// A sentence, with the way out, for each alias whose target the gate holds.
std::vector<std::string> describe_held_aliases(store::Sql& sql, const Gate& gate);

// Whether its submitter may chat with it, whatever the gate says: from the end of the stress check,
// or of deployment if its artifact was reused, for as long as it is pending or may serve.
bool is_open_to_submitter(const submission::Record& record);

}  // namespace paddock::lifecycle
