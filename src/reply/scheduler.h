#pragma once

#include <list>
#include <memory>

#include "reply/compute.h"
#include "reply/job.h"

namespace paddock::reply {

struct SchedulerOptions {
  size_t most_rows = 64;  // candidates that decode at once

  // Prompt tokens in one step: when nothing else runs, and when replies are waiting on the step.
  size_t chunk_alone = 512;
  size_t chunk_shared = 128;
};

struct Load {
  size_t running = 0;
  size_t waiting = 0;
  uint64_t kv_bytes = 0;  // the prefix cache's too
  uint64_t suspensions = 0;

  bool operator==(const Load&) const = default;
};

// Runs orders in the order they came, as many in each step as rows and KV memory allow. When memory
// runs out it evicts from the prefix cache, and then suspends the youngest. Not thread-safe.
class Scheduler {
 public:
  Scheduler(engine::Decoder& decoder, Compute& compute, const SchedulerOptions& options = {});

  void add(Order order, std::unique_ptr<Listener> listener);
  bool idle() const { return running_.empty() && waiting_.empty(); }
  Load load() const;

  // At most one successful call of the decoder. Failures go to the listeners.
  void step();

 private:
  void admit();
  bool has_room_for(const Job& job) const;
  size_t chunk() const;
  void run_batch();
  bool free_memory();
  void draw(const Job::Step& step, const engine::Rows& logits);

  engine::Decoder& decoder_;
  Compute& compute_;
  SchedulerOptions options_;
  PrefixCache cache_;
  std::list<Job> running_;  // both oldest first
  std::list<Job> waiting_;
  uint64_t suspensions_ = 0;
};

}  // namespace paddock::reply
