#include "domain/stats/retirement.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "domain/stats/bradley_terry.h"

namespace paddock::stats {
namespace {

constexpr std::array kDeficits{10.0, 20.0, 40.0, 80.0};

// A model is kept once being this far behind is so many times less likely than being level.
constexpr double kKeptDeficit = 20;
constexpr double kKeptRatio = 0.05;

// Standard errors behind the cutoff at which the last test retires: one-sided, at 4%.
constexpr double kLastTest = 1.75;

// On the arcsine scale, which leaves small leads as they are. In points, the lead over a model that
// loses every battle is huge but never precise, and so would never be evidence.
Estimate stabilized(const Estimate& lead) {
  constexpr double kMinSlope = 0.4;  // a large error may have other causes than a large lead
  const double tilt = std::tanh(lead.value / kPointsPerLogit / 2);
  return {2 * kPointsPerLogit * std::asin(tilt),
          lead.se * std::max(kMinSlope, std::sqrt(1 - tilt * tilt))};
}

// The lead's own error carries the ties, the voters' tastes and the doubt about the rival.
double likelihood_ratio(const Estimate& lead, double deficit) {
  constexpr double kMaxLog = 600;  // keeps the ratio finite
  if (lead.se == 0) return 1;
  const double log_ratio = -deficit * (lead.value + deficit / 2) / (lead.se * lead.se);
  return std::exp(std::min(log_ratio, kMaxLog));
}

// An error estimated from the first few voters may be too small by chance, and a test that is made
// after every vote would stop at just that moment.
Estimate with_caution(Estimate lead, int64_t voters) {
  lead.se *= std::min(1.5, 1 + 4.0 / static_cast<double>(std::max<int64_t>(voters, 1)));
  return lead;
}

struct Rival {
  int model = 0;
  Estimate lead;  // of the model under test
  Estimate cautious_lead;
  double threat = 0;
};

// The rival that comes `place`-th, from 1, when those with the highest `threat` come first.
template <typename Threat>
Rival rival_at(std::vector<Rival>& rivals, int place, const Threat& threat) {
  for (Rival& rival : rivals) rival.threat = threat(rival.cautious_lead);
  const auto found = rivals.begin() + place - 1;
  std::ranges::nth_element(rivals, found, std::greater(), &Rival::threat);
  return *found;
}

Standing standing_against(const Rival& cutoff, Verdict verdict, bool at_limit = false) {
  return {verdict, cutoff.model, cutoff.lead, evidence_of_trailing(cutoff.cautious_lead), at_limit};
}

}  // namespace

double evidence_of_trailing(const Estimate& lead) {
  const Estimate steady = stabilized(lead);
  double sum = 0;
  for (const double deficit : kDeficits) sum += likelihood_ratio(steady, deficit);
  return sum / kDeficits.size();
}

double evidence_against(const Ratings& ratings, int model, int rival) {
  const std::optional<Estimate> lead = ratings.lead(model, rival);
  const int64_t voters = std::min(ratings[model].voters, ratings[rival].voters);
  return lead ? evidence_of_trailing(with_caution(*lead, voters)) : 0;
}

// A model is outside the top K if K rivals are each shown to be ahead. Going by the K-th rating
// alone would let a few lucky newcomers push out a model that belongs.
Standing test_retirement(const Ratings& ratings, int model, std::span<const int> field,
                         const RetirementRule& rule) {
  std::vector<Rival> rivals;
  int others = 0;
  for (const int other : field) {
    if (other == model) continue;
    ++others;
    const std::optional<Estimate> lead = ratings.lead(model, other);
    const int64_t voters = std::min(ratings[model].voters, ratings[other].voters);
    if (lead) rivals.push_back({other, *lead, with_caution(*lead, voters)});
  }
  if (others < rule.keep_top) return {.verdict = Verdict::Keep};
  if (std::ssize(rivals) < rule.keep_top) return {};

  const Rival by_rating =
      rival_at(rivals, rule.keep_top, [](const Estimate& lead) { return -lead.value; });
  const int64_t battles = ratings[model].battles;
  if (battles < rule.min_battles) return standing_against(by_rating, Verdict::Undecided);

  const Rival by_evidence = rival_at(rivals, rule.keep_top, evidence_of_trailing);
  if (by_evidence.threat >= kConvincingEvidence) {
    return standing_against(by_evidence, Verdict::Retire);
  }

  const auto doubt = [](const Estimate& lead) {
    return likelihood_ratio(stabilized(lead), kKeptDeficit);
  };
  const Rival by_doubt = rival_at(rivals, rule.keep_top, doubt);
  if (by_doubt.threat <= kKeptRatio) return standing_against(by_doubt, Verdict::Keep);
  if (battles < rule.max_battles) return standing_against(by_rating, Verdict::Undecided);

  const auto shortfall = [](const Estimate& lead) { return -(lead.value + kLastTest * lead.se); };
  const Rival last = rival_at(rivals, rule.keep_top, shortfall);
  return standing_against(last, last.threat > 0 ? Verdict::Retire : Verdict::Keep, true);
}

}  // namespace paddock::stats
