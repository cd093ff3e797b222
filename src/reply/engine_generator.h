#pragma once

#include <atomic>
#include <memory>

#include "base/metrics.h"
#include "reply/generator.h"
#include "reply/prompter.h"
#include "reply/scheduler_thread.h"

namespace paddock::reply {

// Generates with a model in this process.
class EngineGenerator final : public Generator {
 public:
  // Holds `most_requests` at once, running or waiting. The references must outlive it.
  EngineGenerator(std::unique_ptr<engine::Decoder> decoder, const Prompter& prompter,
                  Compute& compute, Metrics& metrics, int most_requests);

  std::unique_ptr<Generation> start(Task task) override;

 private:
  Order make_order(const Task& task, std::vector<Token> prompt) const;

  std::unique_ptr<engine::Decoder> decoder_;
  const Prompter& prompter_;
  engine::Capacity capacity_;
  int most_requests_;
  std::atomic<int> requests_ = 0;
  SchedulerThread scheduler_;
};

}  // namespace paddock::reply
