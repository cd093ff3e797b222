#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "artifacts/artifact_store.h"
#include "base/clock.h"
#include "store/database.h"
#include "submission/record.h"

namespace paddock::lifecycle {

// Throws NotFound, with the nearest id.
submission::Record get_submission(store::Sql& sql, std::string_view id);

// What users do to submissions. Each change is one transaction, with its log line. Any thread may
// call any method, and other servers may share the database.
class Submissions {
 public:
  Submissions(store::Database& database, artifacts::ArtifactStore& artifacts, const Clock& clock)
      : database_(database), artifacts_(artifacts), clock_(clock) {}

  // Runs in the transaction that makes a submission live, before it does, and throws to refuse.
  using Admission = std::function<void(store::Sql&)>;

  // Returns the id. A blend is deployed at once; anything else is pending, with its job queued.
  std::string submit(const submission::Spec& spec, const submission::Owner& owner,
                     const Admission& admit = {});

  // Returns the new status. Asking for the present one changes and logs nothing. Throws Invalid,
  // with the way out, for a change that the status or an alias forbids.
  submission::Status change(std::string_view id, submission::Change change, std::string_view actor,
                            const Admission& admit = {});

  // Queues the measuring stages again, while the submission goes on serving.
  void evaluate(std::string_view id, std::string_view actor);

 private:
  void accept(store::Sql& sql, const submission::Record& record, std::string_view hub_token);
  void remove_unheld(std::span<const std::string> artifact_keys);

  store::Database& database_;
  artifacts::ArtifactStore& artifacts_;
  const Clock& clock_;
};

}  // namespace paddock::lifecycle
