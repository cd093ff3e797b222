// peak_rates THREADS [SIMD]: prints the multiply-adds per second that this machine can do with
// operands in registers, and the bytes per second that it can read from memory.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <string>

#include "base/memory_arena.h"
#include "base/thread_pool.h"
#include "model/kernels/highway_config.h"
#include "model/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peak_rates.cpp"
#include <hwy/foreach_target.h>
// The rest is compiled once for each target.
#include "model/kernels/integer_dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddock::kernels::HWY_NAMESPACE {
namespace {

constexpr size_t kChains = 12;  // enough to hide the latency of every unit
constexpr size_t kRounds = 4'000'000;

// Makes the compiler believe that the vector is both needed and changed.
template <typename Vector>
HWY_INLINE void disguise(Vector& vector) {
#if HWY_ARCH_X86
  asm volatile("" : "+v"(vector.raw));
#else
  asm volatile("" : "+w"(vector.raw));
#endif
}

template <typename Sum, typename Operand, typename Step>
HWY_INLINE void run_chains(Sum zero, Operand operand, const Step& step) {
  Sum sums[kChains];
  PADDOCK_UNROLLED for (Sum& sum : sums) sum = zero;
  for (size_t round = 0; round < kRounds; ++round) {
    PADDOCK_UNROLLED for (Sum& sum : sums) {
      disguise(operand);
      sum = step(sum, operand);
      disguise(sum);
    }
  }
}

size_t multiply_nibbles() {
  run_chains(NibbleDot::start(0), hn::Set(kBytes, 1), [](NibbleDot::Sum sum, Bytes bytes) HWY_ATTR {
    return NibbleDot::add(sum, bytes, bytes);
  });
  return kRounds * kChains * kLanes * kLaneColumns;
}

size_t multiply_floats() {
  run_chains(splat(0), splat(1),
             [](Floats sum, Floats x) HWY_ATTR { return hn::MulAdd(x, x, sum); });
  return kRounds * kChains * kLanes;
}

size_t read_memory(const float* values, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    Floats vector = load(values + i);
    disguise(vector);
  }
  return count * sizeof(float);
}

}  // namespace
}  // namespace paddock::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace paddock::kernels {
namespace {

HWY_EXPORT(multiply_nibbles);
HWY_EXPORT(multiply_floats);
HWY_EXPORT(read_memory);

// The best of a few tries, since noise can only slow the machine down. `work` returns its amount.
template <typename Work>
double peak_rate(ThreadPool& pool, const Work& work) {
  double best = 0;
  for (int attempt = 0; attempt < 5; ++attempt) {
    std::atomic<size_t> amount = 0;
    const auto start = std::chrono::steady_clock::now();
    pool.for_each(pool.size(), [&](size_t index, int /*thread*/) { amount += work(index); });
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(amount) / elapsed.count());
  }
  return best;
}

void print_rates(int threads) {
  constexpr size_t kFloatsInAll = size_t{1} << 28U;
  ThreadPool pool(threads);
  MemoryArena arena;
  auto* memory = reinterpret_cast<float*>(arena.allocate(kFloatsInAll * sizeof(float)));
  std::fill_n(memory, kFloatsInAll, 1.0F);
  const size_t share = kFloatsInAll / threads / kTile * kTile;
  fmt::println(R"({{"q4": {}, "f32": {}, "memory": {}}})",
               peak_rate(pool, [](size_t) { return HWY_DYNAMIC_DISPATCH(multiply_nibbles)(); }),
               peak_rate(pool, [](size_t) { return HWY_DYNAMIC_DISPATCH(multiply_floats)(); }),
               peak_rate(pool, [&](size_t index) {
                 return HWY_DYNAMIC_DISPATCH(read_memory)(memory + index * share, share);
               }));
}

}  // namespace
}  // namespace paddock::kernels

int main(int argc, char** argv) {
  if (argc > 2) paddock::kernels::select_simd_target(argv[2]);
  paddock::kernels::print_rates(argc > 1 ? std::stoi(argv[1]) : 1);
}
#endif
