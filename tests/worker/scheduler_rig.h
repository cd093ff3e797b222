#pragma once

#include <deque>
#include <numeric>

#include "model/engine/toy_decoder.h"
#include "worker/scheduling/scheduler.h"

namespace paddock::worker {

using Sizes = std::vector<size_t>;
using Texts = std::vector<std::vector<Token>>;

struct Record {
  Texts texts;
  Sizes stop_after;  // for each candidate, if not empty
  size_t cached = 0;
  bool wanted = true;
  bool ended = false;
  bool failed = false;
};

class Recorder final : public Listener {
 public:
  explicit Recorder(Record& record) : record_(record) {}

  bool wanted() override { return record_.wanted; }
  void on_start(size_t cached_tokens) override { record_.cached = cached_tokens; }
  bool on_token(size_t candidate, const Draw& draw) override {
    std::vector<Token>& text = record_.texts.at(candidate);
    text.push_back(draw.token);
    return record_.stop_after.empty() || text.size() < record_.stop_after[candidate];
  }
  void on_end() override { record_.ended = true; }
  void on_failure(std::exception_ptr) override { record_.failed = true; }

 private:
  Record& record_;
};

inline Order order_of(size_t prompt_tokens, size_t candidates, size_t max_tokens, Token first = 0) {
  std::vector<Token> prompt(prompt_tokens);
  std::iota(prompt.begin(), prompt.end(), 0);
  for (Token& token : prompt) token %= engine::ToyDecoder::kPoison;
  prompt.front() = first;
  return {prompt, {.seed = 7}, candidates, max_tokens};
}

struct Rig {
  explicit Rig(size_t pages = 1000, const SchedulerOptions& options = {},
               size_t sequences = SIZE_MAX, size_t saved_tokens = 0)
      : decoder(pages, sequences, saved_tokens), scheduler(decoder, pool, options) {}

  Record& add(const Order& order) {
    Record& record = records.emplace_back(Texts(order.candidates));
    scheduler.add(order, std::make_unique<Recorder>(record));
    return record;
  }

  void finish() {
    while (!scheduler.idle()) scheduler.step();
  }

  Record& run(const Order& order) {
    Record& record = add(order);
    finish();
    return record;
  }

  std::deque<Record> records;
  engine::ToyDecoder decoder;
  ThreadPool pool{2};
  Scheduler scheduler;
};

inline Texts alone(const Order& order) { return Rig().run(order).texts; }

}  // namespace paddock::worker
