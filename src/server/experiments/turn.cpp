#include "server/experiments/turn.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "domain/chat/blank.h"
#include "server/experiments/traffic.h"

namespace paddock::experiments {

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

// Each piece of text extends the deadline, so a long reply may take long but a trickle may not.
void ExperimentTurn::on_wait() {
  constexpr Seconds kMaxTimePerByte{0.5};
  if (!experiment_.max_wait) return;
  const Time now = clock_.now();
  const Seconds behind = now - began_ - kMaxTimePerByte * static_cast<double>(bytes_);
  const Seconds silence = now - last_text_.value_or(began_);
  if (std::max(behind, silence) > *experiment_.max_wait) end(Service::Slow);
}

void ExperimentTurn::on_delta(const protocol::Delta& delta) {
  on_wait();
  if (has_ended_ || chat::is_blank(delta.text)) return;
  if (!last_text_) record([&] { enrol(sql_, experiment_, user_id_, Service::Answered); });
  last_text_ = clock_.now();
  bytes_ += delta.text.size();
}

void ExperimentTurn::on_reply(const protocol::Reply& reply) {
  on_wait();
  end(chat::is_blank(reply.text()) ? Service::Blank : Service::Answered);
}

void ExperimentTurn::on_error() { end(Service::Error); }

// A user who stops a reply that is flowing has had an answer. Any other has given up waiting.
void ExperimentTurn::on_hang_up() {
  constexpr Seconds kMaxPause{2};
  on_wait();
  const bool was_flowing = last_text_ && clock_.now() - *last_text_ <= kMaxPause;
  end(was_flowing ? Service::Answered : Service::Slow);
}

void ExperimentTurn::record(const std::function<void()>& write) const try {
  write();
} catch (const std::exception& error) {
  log::warning("experiment {}: cannot record how a user was served: {}", experiment_.id,
               error.what());
}

void ExperimentTurn::end(Service service) {
  if (std::exchange(has_ended_, true)) return;
  record([&] { count_requests(sql_, experiment_, user_id_, service); });
}

}  // namespace paddock::experiments
