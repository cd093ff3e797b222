// What every deployer must do. tests/full/test_cluster.py runs this again with a cluster and a
// real worker, which it names in the variables below.
#include <gmock/gmock.h>

#include "base/crypto/hash.h"
#include "base/net/http_client.h"
#include "base/os/machine.h"
#include "domain/protocol/job_event.h"
#include "server/deploy/cluster.h"
#include "support/errors.h"

namespace paddock::deploy {
namespace {

using testing::ElementsAre;

std::vector<std::string> deployers() {
  if (!environment_variable("PADDOCK_TEST_NAMESPACE")) return {"process"};
  return {"process", "kserve"};
}

std::vector<std::string> deployers_with_a_worker() {
  return environment_variable("PADDOCK_TEST_ARTIFACT") ? deployers() : std::vector<std::string>();
}

std::vector<std::string> clusters() {
  std::vector<std::string> all = deployers();
  std::erase(all, "process");
  return all;
}

class DeployerContract : public testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<Deployer> deployer_of(const Path& program) {
    auto local = make_process_deployer(program, *artifacts);
    if (GetParam() == "process") return local;
    return make_kserve_deployer({.name_space = *environment_variable("PADDOCK_TEST_NAMESPACE"),
                                 .installation = "contract",
                                 .image = program,
                                 .poll_interval = Seconds(0.05)},
                                "seed", *artifacts, std::move(local));
  }

  // A shell script stands in for paddock, to misbehave in ways that the real one will not.
  std::unique_ptr<Deployer> deployer_running(const std::string& script) {
    write_file(folder.path() / "paddock", "#!/bin/sh\n" + script + "\n", 0700);
    return deployer_of(folder.path() / "paddock");
  }

  std::vector<std::string> output_of(const std::string& script) {
    const auto deployer = deployer_running(script);
    const auto running = deployer->run(task);
    std::vector<std::string> lines;
    while (const auto line = running->next_line({})) lines.push_back(*line);
    return lines;
  }

  TemporaryFolder folder;
  std::unique_ptr<artifacts::ArtifactStore> artifacts =
      artifacts::open_folder_store(folder.path() / "artifacts");
  ClusterWork cluster_work{"m" + random_hex(4) + "_v1", "test", [](std::string_view) {}};
  TaskSpec task{.arguments = {"quantize"}, .cluster_work = cluster_work};
};

class TaskContract : public DeployerContract {};

TEST_P(TaskContract, ATaskGetsItsArgumentsAsTheyAreAndItsSecretsButNotTheAdminKey) {
  setenv("PADDOCK_KEY", "admin", 1);
  task.arguments = {"preview", "$(HF_TOKEN) $$ word"};  // `quantize` would be told its engine
  task.secrets["HF_TOKEN"] = "token";
  EXPECT_THAT(output_of(R"(echo noise >&2; echo "{$2}"; echo "{$HF_TOKEN/$PADDOCK_KEY}")"),
              ElementsAre("{$(HF_TOKEN) $$ word}", "{token/}"));
  unsetenv("PADDOCK_KEY");
}

TEST_P(TaskContract, EveryLineComesOnceAndInOrder) {
  const auto lines = output_of("for i in $(seq 300); do echo {$((i / 2))}; sleep 0.001; done");
  ASSERT_EQ(lines.size(), 300);
  for (size_t i = 0; i < lines.size(); ++i) EXPECT_EQ(lines[i], fmt::format("{{{}}}", (i + 1) / 2));
}

TEST_P(TaskContract, AFailureKeepsItsKindAndCause) {
  const std::string event =
      protocol::encode_job_event(protocol::JobFailure{ErrorKind::NotFound, "no such repo"});
  EXPECT_THAT([&] { output_of("echo '" + event + "'; exit 2"); },
              fails_with(ErrorKind::NotFound, "no such repo"));
  EXPECT_THAT([&] { output_of(R"(echo '{"error":{"code":"invalid","message":"NaN"}}'; exit 2)"); },
              fails_with(ErrorKind::Invalid, "NaN"));
}

TEST_P(TaskContract, ACrashQuotesItsLastWordsAndOnlyAKillIsWorthRetrying) {
  EXPECT_THAT([&] { output_of("echo 'bad block' >&2; exit 3"); },
              fails_with(ErrorKind::Internal, "status 3 after saying: bad block"));
  EXPECT_THAT([&] { output_of("kill -9 $$"); }, fails_with(ErrorKind::Unavailable, "signal 9"));
}

TEST_P(TaskContract, ASilentTaskIsGivenUp) {
  task.stall_timeout = Seconds(0.05);
  EXPECT_THAT([&] { output_of("exec sleep 600"); },
              fails_with(ErrorKind::Unavailable, "no progress"));
}

TEST_P(TaskContract, ATaskCanBeStopped) {
  std::stop_source source;
  source.request_stop();
  const auto deployer = deployer_running("exec sleep 600");
  const auto running = deployer->run(task);
  EXPECT_THAT([&] { running->next_line(source.get_token()); },
              fails_with(ErrorKind::Unavailable, "was stopped"));
  running->cancel();
}

TEST_P(TaskContract, ACancelledTaskIsRunAfresh) {
  const auto deployer = deployer_running("echo {$$}; exec sleep 600");
  const auto first = deployer->run(task);
  const std::string process_id = first->next_line({}).value();
  first->cancel();
  const auto second = deployer->run(task);
  EXPECT_NE(second->next_line({}).value(), process_id);
  second->cancel();
}

class ClusterTask : public DeployerContract {};

TEST_P(ClusterTask, AnotherServerAdoptsItOrEndsItBeforeItsReplacementStarts) {
  const std::string script = fmt::format(
      "exec 9>{}/lock; flock -n 9 || exit; echo {{$$}}; exec sleep 600", folder.path().string());
  const std::string process_id = deployer_running(script)->run(task)->next_line({}).value();
  const auto successor = deployer_of(folder.path() / "paddock");
  EXPECT_EQ(successor->run(task)->next_line({}), process_id);

  task.arguments.emplace_back("--profile=q8");
  const auto replacement = successor->run(task);
  EXPECT_NE(replacement->next_line({}).value(), process_id);
  replacement->cancel();
}

class ServiceContract : public DeployerContract {
 protected:
  static int status_of_reply(const std::string& url, const std::string& key) {
    return http::Client()
        .send({.method = "POST",
               .url = url + "/v1/completions",
               .headers = {{"Authorization", "Bearer " + key}},
               .body = R"({"prompt": "Hi", "max_tokens": 2})"})
        .status;
  }

  std::unique_ptr<Deployer> deployer = deployer_of(*environment_variable("PADDOCK_PROGRAM"));
  Launch launch{.name = cluster_work.submission_id,
                .spec = {.model_artifact =
                             artifacts->put_copy(*environment_variable("PADDOCK_TEST_ARTIFACT"))},
                .limits = {.threads = 1, .kv_memory_mb = 7},
                .cluster_work = cluster_work};
};

TEST_P(ServiceContract, AWorkerAnswersItsKeyAloneDescribesItselfAndEndsWithItsOwner) {
  auto service = deployer->start(launch, {});
  const ServiceInfo info = service->info();
  EXPECT_EQ(status_of_reply(info.url, info.key), 200);
  EXPECT_EQ(status_of_reply(info.url, "another"), 401);
  EXPECT_EQ(info.engine, "native");
  EXPECT_EQ(info.cpu, cpu_name());
  EXPECT_EQ(info.threads, 1);
  EXPECT_EQ(info.kv_memory_bytes, 7'000'000);
  EXPECT_EQ(service->ending(Seconds(0.01)), std::nullopt);

  service.reset();
  const auto ask_until_gone = [&] {
    for (const Stopwatch watch; watch.elapsed() < Seconds(120); sleep_for(Seconds(0.02), {})) {
      status_of_reply(info.url, info.key);
    }
  };
  EXPECT_THAT(ask_until_gone, fails_with(ErrorKind::Unavailable, "connect"));
}

TEST_P(ServiceContract, AWorkerThatCannotLoadFailsWithItsOwnReason) {
  write_file(Path(artifacts->location(launch.spec.model_artifact)) / "model.gguf", "cut short");
  EXPECT_THAT([&] { deployer->start(launch, {}); },
              fails_with(ErrorKind::Invalid, "the artifact is damaged"));
}

TEST_P(ServiceContract, AStartCanBeStopped) {
  std::stop_source source;
  source.request_stop();
  EXPECT_THAT([&] { deployer->start(launch, source.get_token()); },
              fails_with(ErrorKind::Unavailable, "was stopped"));
}

std::string name_of(const testing::TestParamInfo<std::string>& info) { return info.param; }

INSTANTIATE_TEST_SUITE_P(Deployer, TaskContract, testing::ValuesIn(deployers()), name_of);
INSTANTIATE_TEST_SUITE_P(Deployer, ClusterTask, testing::ValuesIn(clusters()), name_of);
INSTANTIATE_TEST_SUITE_P(Deployer, ServiceContract, testing::ValuesIn(deployers_with_a_worker()),
                         name_of);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(ClusterTask);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(ServiceContract);

}  // namespace
}  // namespace paddock::deploy
