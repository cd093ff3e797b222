#pragma once

#include <map>
#include <mutex>
#include <string>

namespace paddock::arena {

// Tracks which entrants are down, meaning that they lost their last few battles by an error or a
// timeout. Their next attempts count neither way, so an outage costs only those few battles. That
// is decided before a model is asked, so it gains nothing by choosing when to fail. Each server has
// its own. Any thread may call.
class Outages {
 public:
  static constexpr int kMaxForfeitsInARow = 3;

  bool is_down(const std::string& id) const {
    const std::scoped_lock lock(mutex_);
    const auto found = forfeits_.find(id);
    return found != forfeits_.end() && found->second >= kMaxForfeitsInARow;
  }

  void note_forfeit(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    ++forfeits_[id];
  }

  void note_reply(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    forfeits_.erase(id);
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, int> forfeits_;  // in a row
};

}  // namespace paddock::arena
