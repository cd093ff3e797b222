#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "domain/stats/matchmaking.h"
#include "domain/stats/retirement.h"

// An arena whose true ratings are known. Only the voters are made up: matchmaking, the cap, the fit
// and the retirement test are the server's.
namespace paddock::simulation {

struct Conditions {
  double tie_share = 0;
  int incumbent_battles = 100'000;  // 1,200 leave a rating uncertain by 10 points
  double taste = 0;                 // the SD of a voter's own liking for a model, in points
  bool level_with_cutoff = false;   // else the newcomer is drawn like the others
};

struct Career {
  bool belongs = false;  // to the true top 5
  bool retired = false;
  int64_t battles = 0;
};

class Arena {
 public:
  static constexpr int kIncumbents = 30;

  Arena(const Conditions& conditions, uint64_t seed) : conditions_(conditions), random_(seed) {
    for (double& truth : truths_) truth = kSpread * normal_(random_);
    std::sort(truths_.begin(), truths_.begin() + kIncumbents, std::greater());
    if (conditions.level_with_cutoff) truths_[kNewcomer] = truths_[kRule.keep_top - 1];
    std::iota(field_.begin(), field_.end(), 0);
  }

  // Votes on a newcomer until the retirement test decides.
  Career try_newcomer() {
    add_history();
    stats::Ratings ratings = fit();
    stats::Standing standing;
    while (standing.verdict == stats::Verdict::Undecided) {
      play_round(ratings, standing);
      ratings = fit();
      standing = stats::test_retirement(ratings, kNewcomer, field_, kRule);
    }
    return {.belongs = truths_[kNewcomer] >= truths_[kRule.keep_top - 1],
            .retired = standing.verdict == stats::Verdict::Retire,
            .battles = ratings[kNewcomer].battles};
  }

  // How many of the incumbents' intervals hold the truth after a fixed number of votes.
  int count_covered(int rounds) {
    for (int round = 0; round < rounds; ++round) {
      const std::vector<int> models = draw_incumbents(kWarm);
      const Voter voter = draw_voter(models);
      for (int i = 0; i < kVotesPerRound; ++i) {
        const std::vector<int> pair = draw(models, 2);
        vote(voter, pair[0], pair[1]);
      }
    }
    const stats::Ratings ratings = fit();
    const double mean = std::reduce(truths_.begin(), truths_.begin() + kIncumbents) / kIncumbents;
    int covered = 0;
    for (int model = 0; model < kIncumbents; ++model) {
      const double truth = stats::kMeanRating + as_voted(truths_[model] - mean);
      const stats::Estimate& points = ratings[model].points;
      if (points.lo95() <= truth && truth <= points.hi95()) ++covered;
    }
    return covered;
  }

 private:
  static constexpr int kNewcomer = kIncumbents;
  static constexpr int kModels = kIncumbents + 1;
  static constexpr double kSpread = 40;
  static constexpr int kWarm = 4;
  static constexpr int kVotesPerRound = 25;  // between two looks; with tastes, all by one voter
  static constexpr double kVoterCap = 25;
  static constexpr stats::RetirementRule kRule{};

  struct Voter {
    int number = stats::kUnknownVoter;
    std::array<double, kModels> likings{};
  };

  static double chance(double lead) { return stats::preference({lead, 0}).chance; }

  // Tastes blur a lead: this is what is left of it over all voters.
  double as_voted(double lead) const {
    double sum = 0;
    double weights = 0;
    for (int step = -8; step <= 8; ++step) {
      const double weight = std::exp(-step * step / 8.0);
      sum += weight * chance(lead + step / 2.0 * conditions_.taste * std::sqrt(2));
      weights += weight;
    }
    return 400 * std::log10(sum / (weights - sum));
  }

  std::vector<int> draw(std::span<const int> models, int count) {
    std::vector<int> drawn(count);
    std::ranges::sample(models, drawn.begin(), count, random_);
    return drawn;
  }

  std::vector<int> draw_incumbents(int count) {
    return draw(std::span(field_).first(kIncumbents), count);
  }

  Voter draw_voter(std::span<const int> models) {
    Voter voter{.number = conditions_.taste > 0 ? voter_count_++ : stats::kUnknownVoter};
    for (const int model : models) {
      voter.likings[model] = truths_[model] + conditions_.taste * normal_(random_);
    }
    return voter;
  }

  // Ties take as much from the wins as from the losses.
  void vote(const Voter& voter, int a, int b) {
    const double win = chance(voter.likings[a] - voter.likings[b]) - conditions_.tie_share / 2;
    const double draw = uniform_(random_);
    record(voter.number, a, b, draw < win ? 1 : draw < win + conditions_.tie_share ? 0.5F : 0, 1);
  }

  void record(int voter, int a, int b, float score, int count) {
    if (count == 0) return;
    const auto [place, is_new] = places_.emplace(std::tuple(voter, a, b, score), votes_.size());
    if (is_new) votes_.push_back({.a = a, .b = b, .score = score, .voter = voter, .count = 0});
    votes_[place->second].count += count;
  }

  // Each incumbent has met six others.
  void add_history() {
    const int meetings = conditions_.incumbent_battles / 6;
    const double ties = conditions_.tie_share;
    for (int a = 0; a < kIncumbents; ++a) {
      for (const int offset : {1, 5, 12}) {
        const int b = (a + offset) % kIncumbents;
        const double win = (chance(as_voted(truths_[a] - truths_[b])) - ties / 2) / (1 - ties);
        const int tied = std::binomial_distribution(meetings, ties)(random_);
        const int won = std::binomial_distribution(meetings - tied, std::min(win, 1.0))(random_);
        record(stats::kUnknownVoter, a, b, 1, won);
        record(stats::kUnknownVoter, a, b, 0.5F, tied);
        record(stats::kUnknownVoter, a, b, 0, meetings - tied - won);
      }
    }
  }

  void play_round(const stats::Ratings& ratings, const stats::Standing& standing) {
    std::vector<int> warm = draw_incumbents(kWarm - 1);
    warm.push_back(kNewcomer);
    std::vector<stats::Entrant> entrants;
    entrants.reserve(kWarm);
    for (const int model : warm) entrants.push_back({model, model == kNewcomer});
    entrants.back().cutoff = standing.cutoff;
    const std::vector<stats::Pairing> pairings = stats::weigh_pairings(ratings, entrants);
    const Voter voter = draw_voter(warm);
    for (int i = 0; i < kVotesPerRound; ++i) {
      const stats::Pairing& pairing = stats::draw_pairing(pairings, uniform_(random_));
      vote(voter, warm[pairing.first], warm[pairing.second]);
    }
  }

  stats::Ratings fit() const {
    std::vector<stats::Vote> capped = votes_;
    stats::cap_voters(capped, kModels, kVoterCap);
    return stats::fit_ratings(capped, kModels, {.cluster = true});
  }

  Conditions conditions_;
  std::mt19937_64 random_;
  std::normal_distribution<> normal_;
  std::uniform_real_distribution<> uniform_;
  std::array<double, kModels> truths_{};  // the incumbents, best first, and then the newcomer
  std::array<int, kModels> field_{};
  std::vector<stats::Vote> votes_;
  std::map<std::tuple<int, int, int, float>, size_t> places_;  // of like votes in `votes_`
  int voter_count_ = 0;
};

}  // namespace paddock::simulation
