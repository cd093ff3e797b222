#pragma once

#include <chrono>

#include "artifacts/manifest.h"
#include "base/clock.h"

namespace paddock::pipeline {

struct Options {
  double most_kl = artifacts::kDefaultMostKl;  // a greater loss fails the submission
  bool calibrate = true;
  Seconds most_silence = std::chrono::minutes(15);  // of a job, before it counts as hung
};

}  // namespace paddock::pipeline
