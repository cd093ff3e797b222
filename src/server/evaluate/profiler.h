#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "domain/stats/load_curve.h"
#include "server/evaluate/load.h"
#include "server/evaluate/options.h"

// How many replies a second a model gives before they take too long.
namespace paddock::evaluate {

struct ProfileProgress {
  int clients = 0;
  int requests = 0;  // measured so far, at every level
  Seconds elapsed{0};
};

struct Profile {
  std::vector<stats::LoadLevel> curve;  // empty if not one level was finished in time
  protocol::Usage usage;                // of all the requests in the curve together
  Seconds took{0};
  std::string cut_short;  // why no heavier load was measured, if one was wanted
};

// Runs closed-loop clients at rising concurrency until the mean latency passes every target, then
// closes in on each. Throws the failure of a request at the first level; a later one only cuts the
// profile short. `on_progress` runs a few times a second, and what it throws comes out of here.
Profile run_profile(Load& load, const ProfileOptions& options,
                    const std::function<void(const ProfileProgress&)>& on_progress = {});

}  // namespace paddock::evaluate
