#pragma once

#include <cstdint>

namespace paddock::feedback {

// docs/configuration.md describes each.
struct Options {
  bool store_replies = false;                 // of requests that do not say
  uint64_t max_stored_text = 10'000'000'000;  // bytes, of one app's or admin's replies
};

}  // namespace paddock::feedback
