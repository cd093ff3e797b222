#pragma once

namespace paddock::stats {

// 95% of Student's t with so many degrees of freedom lies within this of 0. `degrees` is at least 1
// and need not be whole. The result is within 0.2%.
double t95(double degrees);

}  // namespace paddock::stats
