#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/arena/battles/field.h"
#include "server/arena/options.h"
#include "server/lifecycle/gate.h"

namespace paddock::arena {

// A model needs this many votes to become champion, not counting forfeits or submitters' votes.
inline constexpr int64_t kChampionBattles = 50;

// And its 95% interval may reach no further than this either way, in points, unless it is shown to
// be ahead of all the others.
inline constexpr double kChampionMargin = 120;

// Who should replace `holder`, which is empty if there is no champion yet. Nothing if nobody
// should. A holder that still qualifies gives way only to one that the retirement test's evidence
// puts ahead.
std::optional<store::Appointment> choose_champion(const Field& field, std::string_view holder,
                                                  std::optional<Seconds> max_latency);

// The alias `champion`. The arena moves it unless an admin has, by `pin` or as any other alias.
struct Champion {
  struct Title {
    std::string submission_id;  // empty while there is none
    bool is_pinned = false;
    std::string reason;
  };

  store::Database& database;
  const Clock& clock;
  const lifecycle::Gate& gate;
  const Options& options;

  Title title() const;

  // While there is none, the reason also names the model that it waits for.
  Title title(const Field& field) const;

  // If votes behind the title were voided, its holder must win it again, and if nobody does, the
  // alias is removed. A holder that lacks votes for any other reason stays until a model earns it.
  void follow(const Field& field) const;

  void pin(std::string_view submission_id, const std::string& actor) const;

  // The alias stays where it is until the votes show another model to be better.
  void unpin(std::string_view actor) const;
};

}  // namespace paddock::arena
