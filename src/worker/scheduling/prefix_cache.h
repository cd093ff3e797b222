#pragma once

#include <list>
#include <optional>
#include <span>
#include <vector>

#include "domain/protocol/tenants/tenant.h"
#include "model/engine/sequence.h"

namespace paddock::worker {

// Keeps the keys and values of recent prompts, so that a chat's next turn reads only what is new.
// A tenant finds only what it has kept itself: a hit shows in the time of a reply, and would give
// away another's prompt token by token. It has no budget of its own: the scheduler evicts when the
// decoder runs out of pages.
class PrefixCache {
 public:
  explicit PrefixCache(const engine::Capacity& capacity);

  // A sequence that holds as much of the start of `prompt` as any kept one does, but never its last
  // token, which must be read for its logits.
  std::optional<engine::Sequence> find(const protocol::Tenant& tenant,
                                       std::span<const Token> prompt);

  // Keeps a fork of `sequence`, which holds exactly `tokens`, if the decoder has one to spare.
  void keep(const protocol::Tenant& tenant, std::vector<Token> tokens,
            const engine::Sequence& sequence);

  // Drops the least recently used of the tenant that holds the most. False if there is none.
  bool evict();

 private:
  struct Entry {
    protocol::Tenant tenant;
    std::vector<Token> tokens;
    engine::Sequence sequence;
  };

  void evict_by(size_t (*weight)(const Entry&));

  size_t max_entries_;
  std::list<Entry> entries_;  // most recently used first
};

}  // namespace paddock::worker
