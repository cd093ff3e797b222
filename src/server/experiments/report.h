#pragma once

#include "base/json/json.h"
#include "server/store/votes/experiments.h"

namespace paddock::experiments {

// The experiment as of its last look, which costs little.
Json describe_experiment(store::Sql& sql, const store::Experiment& experiment);

// The same, but up to the moment if it runs, and with its other metrics and its history.
Json report_experiment(store::Sql& sql, const store::Experiment& experiment, Time now);

}  // namespace paddock::experiments
