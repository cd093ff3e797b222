#include "domain/stats/votes.h"

#include <algorithm>
#include <numeric>

namespace paddock::stats {
namespace {

// For each model, those that have beaten it or tied with it.
std::vector<std::vector<int>> find_challengers(std::span<const Vote> votes, int model_count) {
  std::vector<std::vector<int>> challengers(model_count);
  std::vector<bool> noted(static_cast<size_t>(model_count) * model_count);
  const auto note = [&](int model, int challenger) {
    auto bit = noted[static_cast<size_t>(model) * model_count + challenger];
    if (!bit) challengers[model].push_back(challenger);
    bit = true;
  };
  for (const Vote& vote : votes) {
    if (vote.score < 1) note(vote.a, vote.b);
    if (vote.score > 0) note(vote.b, vote.a);
  }
  return challengers;
}

// `model`, its challengers, their challengers and so on.
std::vector<int> reachable_from(int model, const std::vector<std::vector<int>>& challengers) {
  std::vector<int> reached{model};
  std::vector<bool> seen(challengers.size());
  seen[model] = true;
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const int challenger : challengers[reached[next]]) {
      if (!seen[challenger]) reached.push_back(challenger);
      seen[challenger] = true;
    }
  }
  return reached;
}

}  // namespace

float length_gap(double length_a, double length_b) {
  const double both = length_a + length_b;
  return both > 0 ? static_cast<float>((length_a - length_b) / both) : 0;
}

// A counting sort.
void for_each_voter(std::span<const Vote> votes,
                    const std::function<void(std::span<const uint32_t>)>& visit) {
  if (votes.empty()) return;
  const int voter_count = std::ranges::max(votes, {}, &Vote::voter).voter + 1;
  if (voter_count == 0) return;
  std::vector<uint32_t> starts(voter_count + 1);
  for (const Vote& vote : votes) {
    if (vote.voter != kUnknownVoter) ++starts[vote.voter];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<uint32_t> indices(starts.back());
  for (size_t i = votes.size(); i-- > 0;) {
    if (votes[i].voter != kUnknownVoter) indices[--starts[votes[i].voter]] = i;
  }
  for (int voter = 0; voter < voter_count; ++voter) {
    const uint32_t count = starts[voter + 1] - starts[voter];
    if (count > 0) visit(std::span(indices).subspan(starts[voter], count));
  }
}

void cap_voters(std::span<Vote> votes, int model_count, double cap) {
  std::vector<double> cast(model_count);
  for_each_voter(votes, [&](std::span<const uint32_t> indices) {
    for (const uint32_t i : indices) {
      const double weight = double{votes[i].weight} * votes[i].count;
      cast[votes[i].a] += weight;
      cast[votes[i].b] += weight;
    }
    for (const uint32_t i : indices) {
      votes[i].weight *= cap / std::max({cap, cast[votes[i].a], cast[votes[i].b]});
    }
    for (const uint32_t i : indices) cast[votes[i].a] = cast[votes[i].b] = 0;
  });
}

// Union-find, in which a group's root is its lowest model.
std::vector<int> find_groups(std::span<const Vote> votes, int model_count) {
  std::vector<int> parents(model_count);
  std::iota(parents.begin(), parents.end(), 0);
  std::vector<int> roots = parents;
  const auto root_of = [&](int model) {
    while (parents[model] != model) model = parents[model] = parents[parents[model]];
    return model;
  };
  for (const Vote& vote : votes) {
    if (parents[vote.a] == parents[vote.b]) continue;
    const int a = root_of(vote.a);
    const int b = root_of(vote.b);
    parents[std::max(a, b)] = std::min(a, b);
  }

  std::vector<int> sizes(model_count);
  for (int model = 0; model < model_count; ++model) ++sizes[root_of(model)];
  std::ranges::stable_sort(roots, std::greater(), [&](int root) { return sizes[root]; });
  std::vector<int> numbers(model_count);
  for (int place = 0; place < model_count; ++place) numbers[roots[place]] = place;
  std::vector<int> groups(model_count);
  for (int model = 0; model < model_count; ++model) groups[model] = numbers[root_of(model)];
  return groups;
}

// None are unbeaten if any one model of each group reaches all of it, both upwards and downwards.
std::vector<int> find_unbeaten(std::span<const Vote> votes, int model_count) {
  const std::vector<int> groups = find_groups(votes, model_count);
  const auto challengers = find_challengers(votes, model_count);
  std::vector<std::vector<int>> challenged(model_count);
  for (int model = 0; model < model_count; ++model) {
    for (const int challenger : challengers[model]) challenged[challenger].push_back(model);
  }

  std::vector<bool> checked(model_count);
  for (int model = 0; model < model_count; ++model) {
    if (checked[groups[model]]) continue;
    checked[groups[model]] = true;
    std::vector<int> above = reachable_from(model, challengers);
    if (std::ssize(above) < std::ranges::count(groups, groups[model])) return above;
    std::vector<int> below = reachable_from(model, challenged);
    std::ranges::sort(below);
    std::erase_if(above, [&](int other) { return std::ranges::binary_search(below, other); });
    if (!above.empty()) return above;
  }
  return {};
}

}  // namespace paddock::stats
