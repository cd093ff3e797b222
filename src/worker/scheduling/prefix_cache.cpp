#include "worker/scheduling/prefix_cache.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"

namespace paddock::worker {
namespace {

// Bounds the time of a search.
constexpr size_t kMaxEntries = 256;

size_t shared_length(std::span<const Token> a, std::span<const Token> b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

}  // namespace

// The other half of the decoder's sequences is for the replies under way.
PrefixCache::PrefixCache(const engine::Capacity& capacity)
    : max_entries_(std::min(kMaxEntries, capacity.max_sequences / 2)) {}

std::optional<engine::Sequence> PrefixCache::find(const protocol::Tenant& tenant,
                                                  std::span<const Token> prompt) {
  prompt = prompt.first(prompt.size() - 1);
  const auto shared = [&](const Entry& entry) {
    return entry.tenant == tenant ? shared_length(entry.tokens, prompt) : 0;
  };
  const auto best = std::ranges::max_element(entries_, {}, shared);
  if (best == entries_.end() || shared(*best) == 0) return std::nullopt;
  entries_.splice(entries_.begin(), entries_, best);
  engine::Sequence sequence = best->sequence.fork();
  sequence.truncate(shared(*best));
  return sequence;
}

void PrefixCache::keep(const protocol::Tenant& tenant, std::vector<Token> tokens,
                       const engine::Sequence& sequence) try {
  entries_.remove_if([&](const Entry& entry) {
    return entry.tenant == tenant && shared_length(entry.tokens, tokens) == entry.tokens.size();
  });
  entries_.emplace_front(tenant, std::move(tokens), sequence.fork());
  if (entries_.size() > max_entries_) evict_by([](const Entry&) { return size_t{1}; });
} catch (const Error& error) {
  if (error.kind() != ErrorKind::Busy) throw;
}

bool PrefixCache::evict() {
  if (entries_.empty()) return false;
  evict_by([](const Entry& entry) { return entry.tokens.size(); });
  return true;
}

void PrefixCache::evict_by(size_t (*weight)(const Entry&)) {
  std::map<std::string_view, size_t> groups;
  std::map<std::string_view, size_t> members;
  for (const Entry& entry : entries_) {
    groups[entry.tenant.group] += weight(entry);
    members[entry.tenant.member] += weight(entry);
  }
  // Among equally old entries, the first is chosen.
  const auto oldest =
      std::ranges::max_element(entries_ | std::views::reverse, {}, [&](const Entry& entry) {
        return std::pair(groups[entry.tenant.group], members[entry.tenant.member]);
      });
  entries_.erase(std::prev(oldest.base()));
}

}  // namespace paddock::worker
