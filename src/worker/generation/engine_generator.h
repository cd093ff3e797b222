#pragma once

#include <memory>

#include "base/net/metrics.h"
#include "worker/generation/generator.h"
#include "worker/generation/prompter.h"
#include "worker/scheduling/scheduler_thread.h"

namespace paddock::worker {

// Generates with a model in this process.
class EngineGenerator final : public Generator {
 public:
  // The references must outlive it.
  EngineGenerator(std::unique_ptr<engine::Decoder> decoder, const Prompter& prompter,
                  backend::Compute& compute, Metrics& metrics,
                  const SchedulerOptions& options = {});

  std::unique_ptr<Generation> start(Task task) override;

 private:
  Order make_order(const Task& task, std::vector<Token> prompt) const;

  std::unique_ptr<engine::Decoder> decoder_;
  const Prompter& prompter_;
  engine::Capacity capacity_;
  SchedulerThread scheduler_;
};

}  // namespace paddock::worker
