#pragma once

#include <memory>
#include <optional>

#include "base/files.h"
#include "base/metrics.h"
#include "reply/endpoint.h"
#include "reply/generator.h"
#include "reply/judge.h"
#include "reply/prompter.h"
#include "reply/queue.h"
#include "reply/scorer.h"

namespace paddock::worker {

struct ModelOptions {
  // An artifact. With an endpoint it is optional, and only its tokenizer is read.
  std::optional<Path> folder;
  std::optional<reply::EndpointOptions> endpoint;

  std::optional<Path> reward_folder;
  int reward_tokens = reply::ScorerOptions().reply_window;

  backend::Choice backend;
  int threads = 1;
  engine::KvType kv_type = engine::KvType::F16;
  std::optional<uint64_t> kv_memory_bytes;
  int most_requests = 256;
};

// What one worker has loaded: a generator, a reward model, or both. A reward model alone or an
// endpoint alone can also judge. Any thread may use it.
class Models {
 public:
  // Throws Invalid for a folder that is not an artifact of the right kind.
  Models(const ModelOptions& options, Metrics& metrics);

  uint64_t kv_memory_bytes() const { return kv_memory_bytes_; }

  // Of the model that writes.
  const backend::Placement& placement() const { return placement_; }

  // Whether a model has stopped in the middle of its work. It takes two calls, some seconds apart.
  bool is_stuck() { return compute_.stalled_for() > stall_grace_; }

  // `start` takes a place in it by itself.
  reply::Queue& queue() { return queue_; }

  // Each throws Invalid if this worker was started without what it needs.
  std::unique_ptr<reply::Generation> start(protocol::ReplyRequest request, reply::HungUp hung_up);
  const reply::Prompter& prompter() const;
  std::vector<reply::Scorer::Logits> score_replies(const protocol::ReplyRequest& request,
                                                   std::span<const std::string> candidates,
                                                   reply::HungUp hung_up);
  reply::Scorer& reward_model();
  reply::Judge& judge();

 private:
  void load_engine(const ModelOptions& options, Metrics& metrics);
  void load_endpoint(const ModelOptions& options);
  void load_reward_model(const ModelOptions& options);

  reply::Queue queue_;
  reply::Compute compute_;
  std::optional<reply::Prompter> prompter_;
  std::unique_ptr<reply::Generator> generator_;
  std::unique_ptr<reply::Scorer> reward_model_;
  std::unique_ptr<reply::Judge> judge_;
  uint64_t kv_memory_bytes_ = 0;
  backend::Placement placement_;
  Seconds stall_grace_{3};
};

// The endpoint's model, else the repo that the artifact was made from, else the folder's name.
std::string default_name(const ModelOptions& options);

}  // namespace paddock::worker
