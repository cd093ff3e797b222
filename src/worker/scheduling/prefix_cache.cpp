#include "worker/scheduling/prefix_cache.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>

namespace paddock::worker {
namespace {

// Bounds the time of a search.
constexpr size_t kMaxEntries = 256;

// A saved prompt comes back whole, which is worth it only if this part of it is of use.
constexpr size_t kMinUsefulPart = 8;

size_t shared_length(std::span<const Token> a, std::span<const Token> b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

}  // namespace

// The other half of the decoder's sequences is for the replies under way.
PrefixCache::PrefixCache(engine::Decoder& decoder)
    : decoder_(decoder),
      max_saved_tokens_(decoder.capacity().max_saved_tokens),
      max_entries_(max_saved_tokens_ != 0
                       ? kMaxEntries
                       : std::min(kMaxEntries, decoder.capacity().max_sequences / 2)) {}

std::optional<engine::Sequence> PrefixCache::find(const protocol::Tenant& tenant,
                                                  std::span<const Token> prompt) {
  prompt = prompt.first(prompt.size() - 1);
  const auto shared = [&](const Entry& entry) {
    const size_t length = entry.tenant == tenant ? shared_length(entry.tokens, prompt) : 0;
    return entry.sequence || length >= entry.tokens.size() / kMinUsefulPart ? length : 0;
  };
  const auto best = std::ranges::max_element(entries_, {}, [&](const Entry& entry) {
    return std::pair(shared(entry), entry.sequence != nullptr);
  });
  if (best == entries_.end() || shared(*best) == 0) return std::nullopt;
  entries_.splice(entries_.begin(), entries_, best);
  std::optional<engine::Sequence> sequence =
      best->sequence ? best->sequence->fork() : engine::Sequence::restore(decoder_, best->saved);
  if (sequence) sequence->truncate(shared(*best));
  return sequence;
}

void PrefixCache::keep(const protocol::Tenant& tenant, std::vector<Token> tokens,
                       std::shared_ptr<const engine::Sequence> sequence) {
  entries_.remove_if([&](const Entry& entry) {
    return entry.tenant == tenant && shared_length(entry.tokens, tokens) == entry.tokens.size();
  });
  entries_.emplace_front(tenant, std::move(tokens), std::move(sequence));
  if (entries_.size() > max_entries_) evict_by([](const Entry&) { return size_t{1}; });
}

bool PrefixCache::save_idle() {
  if (max_saved_tokens_ == 0) return false;
  const auto saved_tokens = [](const Entry& entry) { return entry.saved.length; };
  const auto is_idle = [](const Entry& entry) { return entry.sequence.use_count() == 1; };
  bool any = false;
  for (auto entry = std::ranges::find_if(entries_, is_idle); entry != entries_.end();
       entry = std::ranges::find_if(entries_, is_idle)) {
    any = true;
    const auto sequence = std::exchange(entry->sequence, nullptr);
    auto saved =
        sequence->length() <= max_saved_tokens_ ? decoder_.save(sequence->id()) : std::nullopt;
    if (saved) {
      entry->saved = std::move(*saved);
    } else {
      entries_.erase(entry);
    }
    while (std::ranges::fold_left(entries_ | std::views::transform(saved_tokens), size_t{0},
                                  std::plus()) > max_saved_tokens_) {
      evict_by(saved_tokens);
    }
  }
  return any;
}

bool PrefixCache::evict() {
  if (max_saved_tokens_ != 0) return save_idle();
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
