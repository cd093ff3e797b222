#include "server/lifecycle/transition.h"

#include "server/lifecycle/webhooks.h"
#include "server/store/models/submissions.h"

namespace paddock::lifecycle {

bool make_transition(store::Sql& sql, const Transition& transition) {
  if (!store::swap_status(sql, transition.submission_id, transition.from, transition.to)) {
    return false;
  }
  store::append_log(sql, transition.submission_id,
                    {transition.time, transition.level,
                     fmt::format("{} -> {}: {}", to_string(transition.from),
                                 to_string(transition.to), transition.explanation)});
  announce_status(sql, transition.submission_id, transition.from, transition.cause,
                  transition.time);
  return true;
}

}  // namespace paddock::lifecycle
