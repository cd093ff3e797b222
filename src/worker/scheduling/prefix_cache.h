#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "domain/protocol/tenants/tenant.h"
#include "model/engine/sequence.h"

namespace paddock::worker {

// Keeps the keys and values of recent prompts, so that a chat's next turn reads only what is new.
// A tenant finds only what it has kept itself: a hit shows in the time of a reply, and would give
// away another's prompt token by token. It has no budget of its own: the scheduler evicts when the
// decoder runs out of pages. If idle pages would slow the decoder's steps, a prompt stays in it
// only while its order runs, and is then saved in the host's memory.
class PrefixCache {
 public:
  explicit PrefixCache(engine::Decoder& decoder);

  // A sequence that holds as much of the start of `prompt` as any kept one does, but never its last
  // token, which must be read for its logits.
  std::optional<engine::Sequence> find(const protocol::Tenant& tenant,
                                       std::span<const Token> prompt);

  // `sequence` holds exactly `tokens`, and must not change any more. It is idle once the cache is
  // its only owner.
  void keep(const protocol::Tenant& tenant, std::vector<Token> tokens,
            std::shared_ptr<const engine::Sequence> sequence);

  // Moves idle sequences out of a decoder that asks for it. False if there is none.
  bool save_idle();

  // Frees some of the decoder's memory: saves the idle sequences, or else drops the least recently
  // used of the tenant that holds the most. False if there is none.
  bool evict();

 private:
  struct Entry {
    protocol::Tenant tenant;
    std::vector<Token> tokens;
    std::shared_ptr<const engine::Sequence> sequence;  // null once it is saved
    engine::SavedSequence saved;
  };

  void evict_by(size_t (*weight)(const Entry&));

  engine::Decoder& decoder_;
  size_t max_saved_tokens_;
  size_t max_entries_;
  std::list<Entry> entries_;  // most recently used first
};

}  // namespace paddock::worker
