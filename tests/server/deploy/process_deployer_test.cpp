#include <gmock/gmock.h>

#include "server/deploy/deployer.h"
#include "support/errors.h"
#include "support/eventually.h"

namespace paddock::deploy {
namespace {

// A shell script stands in for paddock, to misbehave in ways that the real one will not.
class ProcessDeployerTest : public testing::Test {
 protected:
  std::unique_ptr<Deployer> deployer_of(const std::string& script) {
    write_file(folder.path() / "paddock", "#!/bin/sh\n" + script + "\n", 0700);
    return make_process_deployer(folder.path() / "paddock", *artifacts);
  }

  TemporaryFolder folder;
  std::unique_ptr<artifacts::ArtifactStore> artifacts =
      artifacts::open_folder_store(folder.path() / "artifacts");
};

TEST_F(ProcessDeployerTest, AWorkerHasItsOwnKeyAndItsEndIsNoticedHoweverMuchItLogs) {
  const auto deployer =
      deployer_of(R"(echo "{\"url\": \"$PADDOCK_KEY\"}"; seq 100000 >&2; exit 3)");
  const auto worker = deployer->start({"m_v1", {.model_artifact = std::string(64, 'a')}}, {});
  EXPECT_THAT(worker->info().key, testing::AllOf(testing::SizeIs(48), worker->info().url));
  EXPECT_EQ(worker->ending(Seconds(60)), "exited with status 3");
}

TEST_F(ProcessDeployerTest, AWorkerThatAbortsIsQuoted) {
  const auto deployer = deployer_of(
      R"(ulimit -c 0; echo '{"url": ""}'; echo CUDA error: out of memory >&2; kill -ABRT $$)");
  const auto worker = deployer->start({"m_v1", {.model_artifact = std::string(64, 'a')}}, {});
  EXPECT_TRUE(eventually(
      [&] { return worker->ending() == "aborted after saying: CUDA error: out of memory"; }));
}

TEST_F(ProcessDeployerTest, AnEndpointsMissingKeyIsNamed) {
  const ServiceSpec spec{.endpoint = submission::Endpoint{"http://h", "m", "PADDOCK_TEST_UNSET"}};
  EXPECT_THAT([&] { deployer_of("")->start({"m_v1", spec}, {}); },
              fails_with(ErrorKind::Invalid, "PADDOCK_TEST_UNSET, which is not set"));
}

}  // namespace
}  // namespace paddock::deploy
