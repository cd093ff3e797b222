#pragma once

#include <memory>
#include <optional>

#include "model/vllm/plan.h"
#include "model/vllm/server.h"

namespace paddock::worker {

// The artifact in `folder`, if it is one for vLLM. Throws Invalid if it is damaged.
std::optional<vllm::Artifact> find_vllm_artifact(const std::optional<Path>& folder);

// A worker's vLLM processes: none, one or two. Any thread may use it.
class VllmServers {
 public:
  // Returns when they are ready. Throws why one is not.
  explicit VllmServers(const vllm::Plan& plan);

  // Each is null if that model does not run on vLLM.
  vllm::Server* chat() const { return chat_.get(); }
  vllm::Server* reward() const { return reward_.get(); }

  bool is_stuck() const;

  // Why one has ended, if one has. The other is then of no use, and is killed.
  std::optional<Error> check();

 private:
  std::unique_ptr<vllm::Server> reward_;
  std::unique_ptr<vllm::Server> chat_;
};

}  // namespace paddock::worker
