#include "server/gateway/breaker.h"

#include <algorithm>
#include <cmath>

#include "domain/protocol/failure_words.h"

namespace paddock::gateway {

void Breaker::succeed() {
  failures_ = 0;
  on_trial_ = false;
}

void Breaker::fail(Seconds now, const Error& cause) {
  constexpr Seconds kFirstPause(1);
  constexpr Seconds kMaxPause(30);
  cause_ = cause;
  on_trial_ = false;
  if (is_open() && now < next_trial_) return;  // a call from before it opened says nothing new
  ++failures_;
  next_trial_ = now + std::min(kFirstPause * std::exp2(failures_ - tolerance_ - 1), kMaxPause);
}

Error Breaker::refusal(Seconds now) const {
  return {cause_->kind(),
          fmt::format("{}{} times in a row and is left alone for {:.0f} s; last, {}",
                      protocol::kLeftAloneWords, failures_,
                      std::max(std::ceil((next_trial_ - now).count()), 1.0), cause_->what())};
}

}  // namespace paddock::gateway
