#include "server/pipeline/intake.h"

#include "server/store/models/default_rewards.h"
#include "server/store/models/submissions.h"

namespace paddock::pipeline {

void check_intake(const Pipeline& pipeline, const access::Guard& guard,
                  const access::Caller& caller, const submission::Spec& spec) {
  store::Database& database = pipeline.database;
  guard.check_sources(caller, spec);
  if (!spec.upload.empty()) pipeline.uploads.require(spec.upload, owner_of(caller));

  // A card may name a head that it had by default, which is everyone's to rank with.
  const std::string& head = spec.reward.upload;
  if (!head.empty() && !store::has_been_default_reward(database, head)) {
    pipeline.uploads.require(head, owner_of(caller));
  }

  // Members that are missing or stopped are reported together, once it is submitted.
  for (const submission::BlendMember& member : spec.members) {
    const auto record = store::find_submission(database, member.submission_id);
    if (!record) continue;
    guard.authorize(caller, access::Action::Chat, *record);
    if (may_serve(record->status)) pipeline.gateway.gate().require(database, *record);
  }
}

}  // namespace paddock::pipeline
