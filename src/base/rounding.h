#pragma once

#include <cstddef>

namespace paddock {

// How many pieces of `size` it takes to hold `count`.
constexpr size_t divide_up(size_t count, size_t size) { return (count + size - 1) / size; }

constexpr size_t round_up(size_t count, size_t step) { return divide_up(count, step) * step; }

}  // namespace paddock
