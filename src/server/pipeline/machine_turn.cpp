#include "server/pipeline/machine_turn.h"

#include "base/error.h"

namespace paddock::pipeline {

MachineTurn::MachineTurn(Path folder, std::stop_token stop)
    : folder_(std::move(folder)), stop_(std::move(stop)), on_stop_(stop_, [this] { give_up(); }) {}

void MachineTurn::take(FileLock::Kind kind, const std::function<void()>& on_wait) {
  const auto lock = [&](std::string_view name, FileLock::Kind how) {
    if (auto free = FileLock::try_take(folder_ / name, how)) return std::move(*free);
    on_wait();
    return FileLock::take(folder_ / name, how, stop_);
  };
  give_up();
  // A stage that waits to run alone holds this lock meanwhile, so that no other overtakes it.
  const FileLock door = lock(".door", kind);
  FileLock turn = lock(".turn", kind);

  const std::scoped_lock guard(mutex_);
  if (stop_.stop_requested()) fail(ErrorKind::Unavailable, "the job was stopped");
  turn_.emplace(std::move(turn));
}

void MachineTurn::give_up() {
  const std::scoped_lock guard(mutex_);
  turn_.reset();
}

}  // namespace paddock::pipeline
