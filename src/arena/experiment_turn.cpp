#include "arena/experiment_turn.h"

#include <utility>

#include "arena/experiment_traffic.h"
#include "base/log.h"
#include "chat/blank.h"

namespace paddock::arena {

using store::Service;

ExperimentTurn::ExperimentTurn(store::Sql& sql, const Clock& clock, store::Experiment experiment,
                               std::string user_id)
    : sql_(sql),
      clock_(clock),
      experiment_(std::move(experiment)),
      user_id_(std::move(user_id)),
      began_(clock.now()) {
  enrol(sql_, experiment_, user_id_, Service::Waiting);
}

void ExperimentTurn::on_wait() {
  if (clock_.now() - last_text_.value_or(began_) > experiment_.max_wait) note(Service::Slow);
}

void ExperimentTurn::on_delta(const protocol::Delta& delta) {
  on_wait();
  if (chat::is_blank(delta.text)) return;
  last_text_ = clock_.now();
  note(Service::Answered);
}

void ExperimentTurn::on_reply(const protocol::Reply& reply) {
  on_wait();
  end(chat::is_blank(reply.text()) ? Service::Blank : Service::Answered);
}

void ExperimentTurn::on_error() { end(Service::Error); }

// A user who stops a reply that is flowing has had an answer. Any other has given up waiting.
void ExperimentTurn::on_hang_up() {
  constexpr Seconds kMaxPause{2};
  const Time now = clock_.now();
  const bool was_flowing =
      last_text_ && now - *last_text_ <= kMaxPause && now - began_ <= experiment_.max_wait;
  end(was_flowing ? Service::Answered : Service::Slow);
}

void ExperimentTurn::note(Service service) try {
  if (has_ended_ || is_failure(noted_) || service == noted_) return;
  enrol(sql_, experiment_, user_id_, service);
  noted_ = service;
} catch (const std::exception& error) {
  log::warning("experiment {}: cannot record how a user was served: {}", experiment_.id,
               error.what());
}

void ExperimentTurn::end(Service service) {
  note(service);
  has_ended_ = true;
}

}  // namespace paddock::arena
