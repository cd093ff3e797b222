#pragma once

namespace paddock::stats {

// 95% of a normal distribution lies within so many standard deviations of its mean.
inline constexpr double kZ95 = 1.959963984540054;

}  // namespace paddock::stats
