#include "model/kernels/attention.h"

#include <gmock/gmock.h>

#include "base/memory_arena.h"
#include "support/every_simd_target.h"
#include "support/random_weights.h"

namespace paddock::kernels {
namespace {

using Vector = std::vector<float>;

struct Sequence {
  std::vector<std::byte*> pages;
  std::vector<Vector> keys;
  std::vector<Vector> values;
};

class Cache {
 public:
  Cache(WeightType type, size_t size) : head_{type, size, 128} {}

  Vector random_vector() {
    Vector vector = random_floats(random_, head_.size);
    for (float& value : vector) value = from_f16(to_f16(value));
    return vector;
  }

  // Shares the parent's pages, which must be full.
  Sequence grow(Sequence sequence, size_t positions) {
    for (size_t i = 0; i < positions; ++i) {
      const size_t slot = sequence.keys.size() % kPageTokens;
      if (slot == 0) {
        sequence.pages.push_back(arena_.allocate(head_.offset + head_.bytes()));
        // What an earlier user left in a page must never matter: these bytes read as NaN.
        std::memset(sequence.pages.back(), 0xFF, head_.offset + head_.bytes());
      }
      sequence.keys.push_back(random_vector());
      sequence.values.push_back(random_vector());
      store_key_value(head_, sequence.pages.back(), slot, sequence.keys.back().data(),
                      sequence.values.back().data());
    }
    return sequence;
  }

  struct Ask {
    const Sequence* sequence;
    size_t first, end;
    Vector query;
  };

  std::vector<Vector> answer(std::span<const Ask> asks) {
    std::vector<Vector> outputs(asks.size(), Vector(head_.size));
    std::vector<Query> queries;
    for (const Ask& ask : asks) {
      queries.push_back({ask.query.data(), outputs[queries.size()].data(),
                         ask.sequence->pages.data(), ask.first, ask.end});
    }
    for (FloatBlock& block : scratch_) block.fill(NAN);
    attend(head_, queries, scratch_);
    return outputs;
  }

 private:
  KvHead head_;
  MemoryArena arena_;
  std::mt19937 random_{1};
  std::vector<FloatBlock> scratch_;
};

Vector scalar_attention(const Cache::Ask& ask) {
  const size_t size = ask.query.size();
  std::vector<double> sums(size);
  double total = 0;
  for (size_t position = ask.first; position < ask.end; ++position) {
    double score = 0;
    for (size_t i = 0; i < size; ++i) score += ask.query[i] * ask.sequence->keys[position][i];
    const double weight = std::exp(score / std::sqrt(size));
    total += weight;
    for (size_t i = 0; i < size; ++i) sums[i] += weight * ask.sequence->values[position][i];
  }
  Vector output;
  for (const double sum : sums) output.push_back(static_cast<float>(sum / total));
  return output;
}

void expect_right_together_and_identical_alone(Cache& cache, std::span<const Cache::Ask> asks) {
  const std::vector<Vector> together = cache.answer(asks);
  for (size_t i = 0; i < asks.size(); ++i) {
    EXPECT_THAT(together[i],
                testing::Pointwise(testing::FloatNear(1e-5), scalar_attention(asks[i])));
    EXPECT_EQ(together[i], cache.answer(asks.subspan(i, 1)).front());
  }
}

RUN_ON_EVERY_SIMD_TARGET(Attention);

TEST_P(Attention, CausalAndSlidingQueriesMatchTheScalarTwin) {
  for (const WeightType type : {WeightType::F16, WeightType::F32}) {
    for (const size_t size : {6, 24, 64, 80, 128}) {
      Cache cache(type, size);
      const Sequence sequence = cache.grow({}, 101);
      for (const size_t window : {1, 7, 40, 1000}) {
        for (const size_t last : {12, 37, 101}) {
          std::vector<Cache::Ask> asks;
          for (size_t end = last + 1 - kMaxQueries; end <= last; ++end) {
            asks.push_back({&sequence, end - std::min(end, window), end, cache.random_vector()});
          }
          expect_right_together_and_identical_alone(cache, asks);
        }
      }
    }
  }
}

TEST_P(Attention, ForksAndStrangersEachSeeTheirOwnPast) {
  Cache cache(WeightType::F16, 64);
  const Sequence prompt = cache.grow({}, 64);
  const std::vector<Sequence> sequences = {cache.grow(prompt, 1), cache.grow(prompt, 33),
                                           cache.grow({}, 5), cache.grow(prompt, 20), prompt};
  std::vector<Cache::Ask> asks;
  for (const Sequence& sequence : sequences) {
    for (int head = 0; head < 2; ++head) {
      asks.push_back({&sequence, 0, sequence.keys.size(), cache.random_vector()});
    }
  }
  expect_right_together_and_identical_alone(cache, asks);
}

TEST_P(Attention, AHugeScoreTakesAllTheWeight) {
  Cache cache(WeightType::F32, 64);
  const Sequence sequence = cache.grow({}, 50);
  Cache::Ask ask{&sequence, 0, 50, sequence.keys[41]};
  for (float& value : ask.query) value *= 1e4F;
  EXPECT_EQ(cache.answer({&ask, 1}).front(), sequence.values[41]);
}

TEST_P(Attention, AValuePastTheRangeOfF16IsClamped) {
  Cache cache(WeightType::F16, 8);
  const Sequence sequence = cache.grow({}, 1);
  const Vector huge(8, -1e6F);
  store_key_value({WeightType::F16, 8, 128}, sequence.pages[0], 0, huge.data(), huge.data());
  const Cache::Ask ask{&sequence, 0, 1, cache.random_vector()};
  EXPECT_EQ(cache.answer({&ask, 1}).front(), Vector(8, -65504));
}

}  // namespace
}  // namespace paddock::kernels
