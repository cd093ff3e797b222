#include "server/pipeline/preview_slots.h"

#include "base/error.h"

namespace paddock::pipeline {

PreviewSlots::Slot PreviewSlots::take(const std::string& owner, Seconds timeout) {
  constexpr size_t kSlots = 4;
  std::unique_lock lock(mutex_);
  const auto has_room = [&] {
    return holders_.size() < kSlots && holders_.count(owner) < kSlots / 2;
  };
  if (!freed_.wait_for(lock, timeout, has_room)) {
    fail(ErrorKind::Busy, "the server is busy with other previews; try again");
  }
  return {this, [held = holders_.insert(owner)](PreviewSlots* slots) {
            const std::scoped_lock release(slots->mutex_);
            slots->holders_.erase(held);
            slots->freed_.notify_all();
          }};
}

}  // namespace paddock::pipeline
