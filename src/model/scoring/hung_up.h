#pragma once

#include <functional>

namespace paddock::scoring {

// Whether the client has gone. Any thread may ask, while the work for that client lasts.
using HungUp = std::function<bool()>;

}  // namespace paddock::scoring
