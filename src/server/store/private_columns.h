#pragma once

#include <array>
#include <string_view>

namespace paddock::store {

// When what a change has erased must be gone from SQLite's files.
enum class Erasure { None, Soon, Now };

struct PrivateColumn {
  std::string_view table;
  std::string_view column;
  Erasure erasure;
};

// Deleting a row of these tables, or changing the column, erases a secret or personal data.
inline constexpr auto kPrivateColumns = std::to_array<PrivateColumn>({
    {"battle_texts", "texts", Erasure::Soon},  // they expire all day long
    {"completion_texts", "edit", Erasure::Soon},
    {"completion_texts", "texts", Erasure::Soon},
    {"completions", "user_id", Erasure::Soon},
    {"experiment_events", "user_id", Erasure::Now},
    {"experiment_users", "user_id", Erasure::Now},
    {"feedback_tallies", "rater", Erasure::Soon},
    {"flagged_replies", "reply", Erasure::Soon},
    {"forgettings", "forgotten_at",
     Erasure::Now},  // so all that goes with a forgetting is gone now
    {"jobs", "hub_token", Erasure::Now},
    {"voters", "developer", Erasure::Now},
    {"voters", "user_id", Erasure::Now},
    {"webhooks", "secret", Erasure::Now},
});

}  // namespace paddock::store
