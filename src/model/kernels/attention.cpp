#include "model/kernels/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/kernels/attention.cpp"
#include <hwy/foreach_target.h>
// The rest is compiled once for each target.
#include "model/kernels/float_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddock::kernels::HWY_NAMESPACE {
namespace {

constexpr float kUnseen = -std::numeric_limits<float>::infinity();

HWY_INLINE void narrow(Floats vector, float* stored) { store(vector, stored); }

HWY_INLINE void narrow(Floats vector, hwy::float16_t* stored) {
  const hn::Rebind<hwy::float16_t, FloatTag> halves;
  const Floats limit =
      splat(65504);  // an infinity would spoil even the queries that give it weight 0
  const auto is_too_large = hn::Gt(hn::Abs(vector), limit);
  vector = hn::IfThenElse(is_too_large, hn::CopySignToAbs(limit, vector), vector);
  hn::StoreU(hn::DemoteTo(halves, vector), halves, stored);
}

template <typename Stored>
void store_as(const KvHead& head, std::byte* page, size_t slot, const float* key,
              const float* value) {
  auto* keys = reinterpret_cast<Stored*>(page + head.offset);
  auto* values = reinterpret_cast<Stored*>(page + head.offset + head.bytes() / 2);
  for_each_vector(head.size, [&](size_t first, size_t count) HWY_ATTR {
    Stored lanes[kLanes];
    narrow(load(key + first, count), lanes);
    for (size_t i = 0; i < count; ++i) keys[(first + i) * kPageTokens + slot] = lanes[i];
    narrow(load(value + first, count),
           values + (first / kTile * kPageTokens + slot) * kTile + first % kTile);
  });
}

void store_key_value(const KvHead& head, std::byte* page, size_t slot, const float* key,
                     const float* value) {
  if (head.type == WeightType::F32) return store_as<float>(head, page, slot, key, value);
  store_as<hwy::float16_t>(head, page, slot, key, value);
}

// Neighbouring queries that see the same page.
struct Run {
  size_t first_query;
  size_t queries;
  size_t positions;  // how far into the page the furthest of them sees
  const std::byte* page;
  const std::byte* next_page;
};

template <typename Stored>
class Attention {
 public:
  Attention(const KvHead& head, std::span<const Query> queries, std::vector<FloatBlock>& scratch)
      : head_(head), queries_(queries), slabs_(tiles_in(head.size)) {
    first_page_ = std::ranges::min(queries, {}, &Query::first).first / kPageTokens;
    end_page_ = tiles_in(std::ranges::max(queries, {}, &Query::end).end);
    const size_t blocks = (slabs_ + end_page_ - first_page_) * queries.size();
    if (scratch.size() < blocks) scratch.resize(blocks);
    vectors_ = scratch.data();
  }

  void run() {
    for (size_t query = 0; query < queries_.size(); ++query) load_query(query);
    for (size_t page = first_page_; page < end_page_; ++page) score_keys(page);

    std::array<float, kMaxQueries> totals;
    for (size_t query = 0; query < queries_.size(); ++query) totals[query] = weigh(query);

    std::fill_n(vectors_, slabs_ * queries_.size(), FloatBlock{});
    for (size_t page = first_page_; page < end_page_; ++page) add_values(page);
    for (size_t query = 0; query < queries_.size(); ++query) store_output(query, totals[query]);
  }

 private:
  // Holds the scaled queries at first, and then the outputs.
  float* vector_at(size_t query, size_t dimension) const {
    return &vectors_[dimension / kTile * queries_.size() + query][dimension % kTile];
  }

  FloatBlock* scores_of(size_t page) const {
    return vectors_ + (slabs_ + page - first_page_) * queries_.size();
  }

  const std::byte* page_of(size_t query, size_t page) const {
    const Query& seer = queries_[query];
    const bool is_seen = page >= seer.first / kPageTokens && page * kPageTokens < seer.end;
    return is_seen ? seer.pages[page] + head_.offset : nullptr;
  }

  template <typename Visit>
  HWY_INLINE void for_each_run(size_t page, const Visit& visit) const {
    for (size_t query = 0; query < queries_.size();) {
      Run run{query, 0, 0, page_of(query, page), page_of(query, page + 1)};
      for (; query < queries_.size() && page_of(query, page) == run.page; ++query) {
        run.positions = std::max(run.positions, queries_[query].end - page * kPageTokens);
      }
      run.queries = query - run.first_query;
      run.positions = std::min(run.positions, kPageTokens);
      if (run.next_page == nullptr) run.next_page = run.page;
      if (run.page != nullptr) visit(run);
    }
  }

  void load_query(size_t query) {
    const Floats scale = splat(kLog2E / std::sqrt(static_cast<float>(head_.size)));
    for_each_vector(head_.size, [&](size_t first, size_t count) HWY_ATTR {
      store(hn::Mul(load(queries_[query].query + first, count), scale), vector_at(query, first));
    });
  }

  void score_keys(size_t page) {
    for_each_run(page, [&](const Run& run) HWY_ATTR {
      const FloatProduct<Stored> product{.left = vectors_ + run.first_query,
                                         .left_stride = queries_.size(),
                                         .right = reinterpret_cast<const Stored*>(run.page),
                                         .depth = head_.size,
                                         .upcoming = run.next_page};
      multiply_floats(product, run.queries, Sums::Replace, scores_of(page) + run.first_query);
    });
  }

  // Turns scores into weights that lack only the division by their total, which it returns.
  float weigh(size_t query) {
    const Query& seer = queries_[query];
    FloatBlock* const first = scores_of(seer.first / kPageTokens) + query;
    FloatBlock* const last = scores_of((seer.end - 1) / kPageTokens) + query;
    std::fill_n(first->begin(), seer.first % kPageTokens, kUnseen);
    std::fill(last->begin() + (seer.end - 1) % kPageTokens + 1, last->end(), kUnseen);

    const size_t stride = queries_.size();
    Floats largest = splat(kUnseen);
    for (const FloatBlock* scores = first; scores <= last; scores += stride) {
      Floats here = load(scores->data());
      PADDOCK_UNROLLED for (size_t i = kLanes; i < kTile; i += kLanes) {
        here = hn::Max(here, load(scores->data() + i));
      }
      largest = hn::Max(largest, here);
    }
    largest = hn::MaxOfLanes(kFloats, largest);

    Floats total = splat(0);
    for (FloatBlock* scores = first; scores <= last; scores += stride) {
      PADDOCK_UNROLLED for (size_t i = 0; i < kTile; i += kLanes) {
        const Floats weights = power_of_two(hn::Sub(load(scores->data() + i), largest));
        store(weights, scores->data() + i);
        total = hn::Add(total, weights);
      }
    }
    return hn::ReduceSum(kFloats, total);
  }

  void add_values(size_t page) {
    for_each_run(page, [&](const Run& run) HWY_ATTR {
      for (size_t slab = 0; slab < slabs_; ++slab) {
        const size_t offset = head_.bytes() / 2 + slab * kPageTokens * kTile * sizeof(Stored);
        const FloatProduct<Stored> product{
            .left = scores_of(page) + run.first_query,
            .left_stride = 0,
            .right = reinterpret_cast<const Stored*>(run.page + offset),
            .depth = run.positions,
            .upcoming = run.next_page + offset};
        multiply_floats(product, run.queries, Sums::Add,
                        vectors_ + slab * queries_.size() + run.first_query);
      }
    });
  }

  void store_output(size_t query, float total) {
    const Floats scale = splat(1 / total);
    for_each_vector(head_.size, [&](size_t first, size_t count) HWY_ATTR {
      store(hn::Mul(load(vector_at(query, first)), scale), queries_[query].output + first, count);
    });
  }

  const KvHead& head_;
  std::span<const Query> queries_;
  size_t slabs_;
  size_t first_page_;
  size_t end_page_;
  FloatBlock* vectors_;  // slabs x queries, followed by the scores: pages x queries
};

void attend(const KvHead& head, std::span<const Query> queries, std::vector<FloatBlock>& scratch) {
  if (head.type == WeightType::F32) return Attention<float>(head, queries, scratch).run();
  Attention<hwy::float16_t>(head, queries, scratch).run();
}

}  // namespace
}  // namespace paddock::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace paddock::kernels {

HWY_EXPORT(store_key_value);
HWY_EXPORT(attend);

void store_key_value(const KvHead& head, std::byte* page, size_t slot, const float* key,
                     const float* value) {
  HWY_DYNAMIC_DISPATCH(store_key_value)(head, page, slot, key, value);
}

void attend(const KvHead& head, std::span<const Query> queries, std::vector<FloatBlock>& scratch) {
  HWY_DYNAMIC_DISPATCH(attend)(head, queries, scratch);
}

}  // namespace paddock::kernels
#endif
