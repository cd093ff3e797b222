#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "domain/submission/record.h"
#include "server/lifecycle/transition.h"
#include "server/store/database.h"
#include "storage/artifacts/artifact_store.h"

namespace paddock::lifecycle {

// Throws NotFound, with the nearest id.
submission::Record get_submission(store::Sql& sql, std::string_view id);

// Why the submission's status or an alias forbids the change, with the way out. Nothing if it may.
std::optional<std::string> obstacle_to(store::Sql& sql, const submission::Record& record,
                                       submission::Change change);

// What users do to submissions. Each change is one transaction, with its log line. Any thread may
// call any method, and other servers may share the database.
class Submissions {
 public:
  Submissions(store::Database& database, artifacts::ArtifactStore& artifacts, const Clock& clock)
      : database_(database), artifacts_(artifacts), clock_(clock) {}

  // Runs in the transaction that makes a submission live, before it does, and throws to refuse.
  using Admission = std::function<void(store::Sql&)>;

  // Returns the id. A blend is deployed at once; anything else is pending, with its job queued.
  // `note` goes into its log.
  std::string submit(const submission::Spec& spec, const submission::Owner& owner,
                     const Admission& admit = {}, const std::string& note = "");

  // Returns the new status. Asking for the present one changes and logs nothing. Throws Invalid,
  // with the way out, for a change that the status or an alias forbids. Cancelling a submission
  // that is being evaluated again stops the evaluation.
  submission::Status change(std::string_view id, submission::Change change, std::string_view actor,
                            const Admission& admit = {});

  // For a policy such as retirement, inside its own transaction. False, with nothing written, if
  // the status is not `from` or there is an obstacle. Redeploy takes Protected back to Deployed.
  // Such a teardown lets go only of what can be fetched and made again, which stays until gc.
  bool change_if(store::Sql& sql, std::string_view id, submission::Status from,
                 submission::Change change, const Cause& cause);

  // A log line that changes no status, inside the caller's transaction.
  void note(store::Sql& sql, std::string_view id, std::string_view entry,
            submission::Level level = submission::Level::Info);

  // Queues the measuring stages again, while the submission goes on serving.
  void evaluate(std::string_view id, std::string_view actor);

 private:
  void accept(store::Sql& sql, const submission::Record& record, std::string_view hub_token);

  // For a change that moves the record.
  void apply(store::Sql& sql, submission::Record record, submission::Change change,
             const Cause& cause);

  void cancel_evaluation(store::Sql& sql, submission::Record record, std::string_view actor);
  void remove_unheld(std::span<const std::string> artifact_keys);

  store::Database& database_;
  artifacts::ArtifactStore& artifacts_;
  const Clock& clock_;
};

}  // namespace paddock::lifecycle
