#pragma once

#include <gmock/gmock.h>

#include "server/lifecycle/jobs/job.h"
#include "server/lifecycle/submissions.h"
#include "server/store/models/submissions.h"
#include "support/databases.h"
#include "support/errors.h"
#include "support/manual_clock.h"

namespace paddock::lifecycle {

// A real database and artifact store, on a clock that the test moves.
class LifecycleFixture : public testing::Test {
 protected:
  std::string submit(const Json& body = {{"model_repo", "org/model"}}) {
    return submissions.submit(submission::read_spec(body), {"ada"});
  }

  std::optional<Job> claim(const std::string& id) { return Job::claim(*database, clock, id); }

  std::string deploy(const std::string& artifact = "", const std::string& commit = "commit") {
    std::string id = submit();
    const Job job = claim(id).value();
    job.save({.model = {commit, artifact}});
    job.succeed();
    return id;
  }

  submission::Record record(const std::string& id) { return get_submission(*database, id); }

  std::vector<std::string> log_of(const std::string& id) {
    std::vector<std::string> entries;
    for (const auto& line : store::read_logs(*database, id)) entries.push_back(line.entry);
    return entries;
  }

  TemporaryFolder folder;
  ManualClock clock;
  std::unique_ptr<store::Database> database = open_test_database(folder.path());
  std::unique_ptr<artifacts::ArtifactStore> artifacts =
      artifacts::open_folder_store(folder.path() / "artifacts");
  Submissions submissions{*database, *artifacts, clock};
};

}  // namespace paddock::lifecycle
