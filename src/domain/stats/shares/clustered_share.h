#pragma once

#include <cstdint>
#include <optional>

// A share of trials that come in clusters, such as one user's replies, within which they are not
// independent.
namespace paddock::stats {

// Sums over the clusters. They are whole numbers, so a cluster can be taken out again exactly.
struct ClusterSums {
  int64_t clusters = 0;
  int64_t hits = 0;
  int64_t trials = 0;
  int64_t hits_squared = 0;
  int64_t hits_by_trials = 0;
  int64_t trials_squared = 0;

  void add(const ClusterSums& other, int sign = 1);
  bool operator==(const ClusterSums&) const = default;
};

// One without trials is no cluster.
ClusterSums one_cluster(int64_t hits, int64_t trials);

struct ClusteredShare {
  double value = 0;
  double lo95 = 0;
  double hi95 = 1;
};

// Hits over trials, with Wilson's interval for as many independent trials as would vary as much as
// the clusters do. One cluster leaves it from 0 to 1. Nothing without trials.
std::optional<ClusteredShare> clustered_share(const ClusterSums& sums);

}  // namespace paddock::stats
