#include "domain/stats/matchmaking.h"

#include <algorithm>

namespace paddock::stats {
namespace {

// Each is a factor on a weight.
constexpr double kUndecided = 20;
constexpr double kStranded = 4;
constexpr double kOwnCutoff = 30;
constexpr double kBridge = 100;

constexpr double kMinEvenness = 0.05;

// A vote tells most when it could go either way, and far more when nothing links the two yet.
double worth_of_vote(const Ratings& ratings, const Entrant& first, const Entrant& second) {
  const auto lead =
      first.model && second.model ? ratings.lead(*first.model, *second.model) : std::nullopt;
  if (!lead) return kBridge;
  const double chance = preference(*lead).chance;
  return std::max(4 * chance * (1 - chance), kMinEvenness);
}

// Meeting the cutoff itself measures the very lead that the retirement test asks about.
double wish(const Ratings& ratings, const Entrant& entrant, const Entrant& opponent) {
  const bool is_cutoff = entrant.undecided && entrant.cutoff && entrant.cutoff == opponent.model;
  return need_for_votes(ratings, entrant) * (is_cutoff ? kOwnCutoff : 1);
}

}  // namespace

double need_for_votes(const Ratings& ratings, const Entrant& entrant) {
  const bool is_stranded = !entrant.model || ratings[*entrant.model].group != 0;
  return (entrant.undecided ? kUndecided : 1) * (is_stranded ? kStranded : 1);
}

std::vector<Pairing> weigh_pairings(const Ratings& ratings, std::span<const Entrant> entrants) {
  std::vector<Pairing> pairings;
  for (size_t i = 0; i < entrants.size(); ++i) {
    for (size_t j = i + 1; j < entrants.size(); ++j) {
      const double wishes =
          wish(ratings, entrants[i], entrants[j]) + wish(ratings, entrants[j], entrants[i]);
      pairings.push_back({i, j, wishes * worth_of_vote(ratings, entrants[i], entrants[j])});
    }
  }
  return pairings;
}

const Pairing& draw_pairing(std::span<const Pairing> pairings, double uniform) {
  double left = 0;
  for (const Pairing& pairing : pairings) left += pairing.weight * uniform;
  for (const Pairing& pairing : pairings) {
    left -= pairing.weight;
    if (left < 0) return pairing;
  }
  return pairings.back();
}

}  // namespace paddock::stats
