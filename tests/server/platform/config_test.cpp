#include "server/platform/settings/config.h"

#include <cstdlib>

#include "server/platform/settings/setting_table.h"
#include "support/errors.h"

namespace paddock::platform {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Config : public testing::Test {
 protected:
  void SetUp() override { TearDown(); }
  void TearDown() override {
    unsetenv("PADDOCK_CONFIG");
    for (const Setting& setting : setting_table()) unsetenv(setting.variable().c_str());
  }

  Settings read(std::string_view text) {
    write_file(*sources.file, text);
    return read_settings(sources);
  }

  TemporaryFolder folder;
  ConfigSources sources{.file = folder.path() / "config.yaml"};
};

TEST_F(Config, AFlagBeatsAVariableWhichBeatsTheFile) {
  setenv("PADDOCK_PORT", "2", 1);
  setenv("PADDOCK_MAX_JOBS", "2", 1);
  sources.flags = {{"port", "3"}, {"max_jobs", std::nullopt}};
  const Settings settings = read("port: 1\nmax_jobs: 1\nmax_replicas: 4\n");
  EXPECT_EQ(settings.port, 3);
  EXPECT_EQ(settings.max_jobs, 2);
  EXPECT_EQ(settings.gateway.max_replicas, 4);
}

TEST_F(Config, ReadsUnitsListsAndPathsFromTheFilesFolder) {
  setenv("PADDOCK_ALLOWED_KEY_VARIABLES", "ONE, TWO", 1);
  const Settings settings = read(
      "\xEF\xBB\xBFidle_timeout: 1.5m\r\ndrain_timeout: 7\r\nmemory_budget: 2 GiB\r\n"
      "worker_kv_memory: 64MB\r\ncalibrate: False\r\nallowed_folders: [models, /srv]\r\n");
  EXPECT_EQ(settings.gateway.idle_timeout, Seconds(90));
  EXPECT_EQ(settings.drain_timeout, Seconds(7));
  EXPECT_EQ(settings.gateway.memory_budget, uint64_t{2} << 30U);
  EXPECT_EQ(settings.gateway.worker.kv_memory_mb, 64);
  EXPECT_FALSE(settings.pipeline.calibrate);
  EXPECT_THAT(settings.access.allowed_folders, ElementsAre(folder.path() / "models", "/srv"));
  EXPECT_THAT(settings.access.allowed_key_variables, ElementsAre("ONE", "TWO"));
}

TEST_F(Config, AnEmptyFileAndJsonAreBothFine) {
  EXPECT_EQ(read("# nothing yet\n").port, 8470);
  EXPECT_EQ(read(R"({"port": 9})").port, 9);
}

TEST_F(Config, KubernetesOwnVariableIsNotTakenForThePort) {
  setenv("PADDOCK_PORT", "tcp://10.0.0.1:80", 1);
  EXPECT_EQ(read("").port, 8470);
}

TEST_F(Config, EveryFaultIsReportedWithWhereItIs) {
  setenv("PADDOCK_LOG_LEVEL", "loud", 1);
  sources.flags = {{"port", "70000"}};
  EXPECT_THAT(
      [&] { read("idel_timeout: 1m\nmemory_budget: 8000\ntls_key: key.pem\nhost: [a]\n"); },
      testing::ThrowsMessage<Error>(testing::AllOf(
          HasSubstr("6 problems"), HasSubstr("did you mean 'idle_timeout'"),
          HasSubstr("config.yaml: must be a size with its unit"),
          HasSubstr("PADDOCK_LOG_LEVEL: must be one of debug"), HasSubstr("--port: must be"),
          HasSubstr("give both or neither"), HasSubstr("must be one value"))));
}

TEST_F(Config, TheDataFoldersFileIsUsedUnlessAnotherIsNamed) {
  EXPECT_EQ(find_config_file(std::nullopt, folder.path()), std::nullopt);
  read("");
  EXPECT_EQ(find_config_file(std::nullopt, folder.path()), sources.file);
  setenv("PADDOCK_CONFIG", "named.yaml", 1);
  EXPECT_EQ(find_config_file(std::nullopt, folder.path()), "named.yaml");
  EXPECT_EQ(find_config_file("flag.yaml", folder.path()), "flag.yaml");
}

TEST_F(Config, TheManualListsEverySetting) {
  const std::string manual = read_file("docs/configuration.md");
  for (const Setting& setting : setting_table()) {
    EXPECT_TRUE(manual.contains(fmt::format("`{}`", setting.name))) << setting.name;
  }
}

}  // namespace
}  // namespace paddock::platform
