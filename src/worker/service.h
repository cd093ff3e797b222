#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "base/net/http_routes.h"
#include "domain/protocol/openai/openai.h"
#include "worker/models.h"

namespace paddock::worker {

// What the routes share. It answers probes while the models load. Any thread may use it.
class Service {
 public:
  // Writes one event of a stream.
  using Encode = std::function<std::string(const protocol::ReplyEvent& event)>;

  // An empty key lets everyone in.
  Service(std::string name, std::string key);

  // Call once.
  void load(const ModelOptions& options);

  const protocol::ListedModel& listing() const { return listing_; }
  Metrics& metrics() { return metrics_; }

  // Throws Unavailable until they are loaded.
  Models& models();

  bool is_stuck() { return loaded_ && models_->is_stuck(); }

  // What it runs on, for a card. Throws as `models` does.
  Json describe();

  // The handler, for callers with the key only.
  http::Handler keyed(http::Handler handler) const;

  protocol::Reply answer(protocol::ReplyRequest request, const http::Call& call);

  // Answers several at once, so that they share the engine's steps.
  std::vector<protocol::Reply> answer(std::span<const protocol::ReplyRequest> requests,
                                      const http::Call& call);

  // Waits for the first event, so that a failure before it still has a status of its own.
  http::Reply stream(protocol::ReplyRequest request, const http::Call& call, Encode encode);

 private:
  std::unique_ptr<Generation> start(protocol::ReplyRequest request, const http::Call& call);
  protocol::ReplyEvent next(Generation& generation);

  protocol::ListedModel listing_;
  std::string key_;
  Metrics metrics_;
  bool is_endpoint_ = false;
  int threads_ = 0;
  std::optional<Models> models_;
  std::atomic<bool> loaded_ = false;
};

protocol::Tenant tenant_of(const http::Call& call);

}  // namespace paddock::worker
