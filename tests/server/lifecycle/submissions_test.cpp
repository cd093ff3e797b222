#include <thread>

#include "server/lifecycle/fixture.h"
#include "server/store/models/holdings.h"
#include "support/artifacts.h"

namespace paddock::lifecycle {
namespace {

using enum submission::Change;
using submission::Status;
using testing::ElementsAre;
using Lifecycle = LifecycleFixture;

TEST_F(Lifecycle, SimultaneousSubmissionsGetVersionsOfTheirOwn) {
  std::vector<std::string> ids(3);
  {
    std::vector<std::jthread> threads;
    threads.reserve(ids.size());
    for (std::string& id : ids) threads.emplace_back([&] { id = submit(); });
  }
  EXPECT_THAT(ids, testing::UnorderedElementsAre("org-model_v1", "org-model_v2", "org-model_v3"));
  EXPECT_EQ(submit({{"model_repo", "Org/Model"}}), "org-model_v4");
}

TEST_F(Lifecycle, ARefusedAdmissionStoresNothing) {
  const auto refuse = [](store::Sql&) { fail(ErrorKind::Denied, "quota"); };
  const auto spec = submission::read_spec({{"model_repo", "org/model"}});
  EXPECT_THAT([&] { submissions.submit(spec, {"ada"}, refuse); },
              fails_with(ErrorKind::Denied, "quota"));
  EXPECT_THAT(store::list_ids(*database), testing::IsEmpty());

  const std::string id = deploy();
  submissions.change(id, Deactivate, "ada", refuse);
  EXPECT_THAT([&] { submissions.change(id, Redeploy, "ada", refuse); },
              fails_with(ErrorKind::Denied, "quota"));
}

TEST_F(Lifecycle, AChangeAskedForManyTimesIsLoggedOnce) {
  const std::string id = deploy();
  {
    std::vector<std::jthread> threads(13);
    for (auto& thread : threads)
      thread = std::jthread([&] { submissions.change(id, Deactivate, "bo"); });
  }
  EXPECT_THAT(log_of(id), ElementsAre("submitted by ada", "pending -> deployed: every stage passed",
                                      "deployed -> inactive: deactivate by bo"));
}

TEST_F(Lifecycle, MistakesNameTheWayOut) {
  const std::string id = submit();
  EXPECT_THAT([&] { submissions.change(id, Teardown, "ada"); },
              fails_with(ErrorKind::Invalid, "wait for it, or cancel it"));
  // Until it is on the leaderboard, its name is its owner's alone.
  EXPECT_THAT([&] { record("org-modl_v1"); }, fails_with(ErrorKind::NotFound, "paddock list"));
  claim(id).value().succeed();
  EXPECT_THAT([&] { record("org-modl_v1"); },
              fails_with(ErrorKind::NotFound, "did you mean 'org-model_v1'"));
}

TEST_F(Lifecycle, AnArtifactGoesWithTheLastSubmissionThatHoldsIt) {
  const std::string key = artifacts->put(write_stub_artifact(folder.path() / "draft", "commit"));
  const std::string first = deploy(key);
  const std::string second = deploy(key);
  submissions.change(second, Deactivate, "ada");
  submissions.change(first, Teardown, "ada");
  EXPECT_TRUE(artifacts->find(key));
  submissions.change(second, Teardown, "ada");
  EXPECT_FALSE(artifacts->find(key));

  EXPECT_EQ(submissions.change(first, Redeploy, "ada"), Status::Pending);
  EXPECT_EQ(claim(first).value().record().outcome.model.revision, "commit");
}

TEST_F(Lifecycle, APolicysTeardownKeepsAnArtifactWhoseTokenIsErased) {
  for (const bool used_token : {false, true}) {
    const std::string id = submit();
    const std::string key = artifacts->put(write_stub_artifact(folder.path() / id, id));
    const Job job = claim(id).value();
    job.save({.model = {"commit", key}, .access = {.used_own_token = used_token}});
    job.succeed();
    database->transact([&](store::Sql& sql) {
      submissions.change_if(sql, id, Status::Deployed, Teardown, {"arena"});
    });
    EXPECT_EQ(store::is_held(*database, key), used_token);
  }
}

TEST_F(Lifecycle, ABlendOfServingMembersIsDeployedAtOnce) {
  const std::string blend = submit({{"submissions", {deploy(), deploy()}}});
  EXPECT_EQ(record(blend).status, Status::Deployed);
  const Json faulty{{"submissions", {blend, submit(), "nobody_v1"}}};
  for (const char* fault : {"is a blend", "is pending", "does not exist"}) {
    EXPECT_THAT([&] { submit(faulty); }, fails_with(ErrorKind::Invalid, fault));
  }
}

}  // namespace
}  // namespace paddock::lifecycle
