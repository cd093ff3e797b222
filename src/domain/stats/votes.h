#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

// Votes as the statistics see them. The caller numbers models and voters, each from 0 and densely.
namespace paddock::stats {

inline constexpr int kUnknownVoter = -1;  // counts as somebody who cast no other vote

struct Vote {
  int a = 0;
  int b = 0;        // not `a`
  float score = 0;  // 1 if A won, 0 if B won, and 0.5 for any kind of tie
  int voter = kUnknownVoter;
  float length_gap = 0;  // from length_gap(); read only under length control
  float weight = 1;      // above 0
  int count = 1;         // how many such votes this stands for
};

// From -1 to 1, and above 0 if A's reply is the longer. Any unit will do.
float length_gap(double length_a, double length_b);

// Calls `visit` with the indices of each known voter's votes.
void for_each_voter(std::span<const Vote> votes,
                    const std::function<void(std::span<const uint32_t>)>& visit);

// Lowers weights until no voter's votes on one model weigh more than `cap` together. All of them
// are lowered alike, so that their order does not matter.
void cap_voters(std::span<Vote> votes, int model_count, double cap);

// For each model, the number of its group: those that a chain of votes links it to. Groups are
// numbered from 0, the largest first. A model without votes is a group of its own.
std::vector<int> find_groups(std::span<const Vote> votes, int model_count);

// Some models that never lost to the rest of their group or tied with it, if there are such. Their
// lead is infinite unless there is a prior.
std::vector<int> find_unbeaten(std::span<const Vote> votes, int model_count);

}  // namespace paddock::stats
