#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "domain/stats/ratings.h"

// Which battles are worth a vote.
namespace paddock::stats {

struct Entrant {
  std::optional<int> model;   // its number in the ratings, if the last fit knew it
  bool undecided = true;      // the retirement test still waits for votes on it
  std::optional<int> cutoff;  // from its last Standing
};

// How much an entrant needs votes: above 0, and most for an undecided one and for one outside the
// largest group. Draw the models to keep warm by this.
double need_for_votes(const Ratings& ratings, const Entrant& entrant);

struct Pairing {
  size_t first = 0;  // indices of entrants; the sides are still the caller's to shuffle
  size_t second = 0;
  double weight = 0;  // above 0
};

// Every pair, weighted up for need, for an even match, for meeting one's cutoff, and above all for
// joining two groups.
std::vector<Pairing> weigh_pairings(const Ratings& ratings, std::span<const Entrant> entrants);

// `uniform` is a random number from 0 up to 1. There must be a pairing.
const Pairing& draw_pairing(std::span<const Pairing> pairings, double uniform);

}  // namespace paddock::stats
