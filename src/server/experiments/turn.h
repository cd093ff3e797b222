#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"
#include "domain/protocol/reply.h"
#include "server/store/votes/experiment_users.h"

namespace paddock::experiments {

// Follows one request of an experiment's user, and records whether the arm failed it. The
// constructor enrols the user and throws if it cannot; nothing else throws. For one thread at a
// time.
class ExperimentTurn {
 public:
  ExperimentTurn(store::Sql& sql, const Clock& clock, store::Experiment experiment,
                 std::string user_id);

  // Call it now and then until the turn ends, so that an arm that hangs is seen while it does.
  void on_wait();

  void on_delta(const protocol::Delta& delta);

  // The first of these ends the turn.
  void on_reply(const protocol::Reply& reply);
  void on_error();
  void on_hang_up();

 private:
  void record(const std::function<void()>& write) const;
  void end(store::Service service);

  store::Sql& sql_;
  const Clock& clock_;
  store::Experiment experiment_;
  std::string user_id_;
  Time began_;
  std::optional<Time> last_text_;
  size_t bytes_ = 0;  // of the text so far
  bool has_ended_ = false;
};

}  // namespace paddock::experiments
