#include "storage/hub/model_source.h"

#include <cstdlib>

#include "storage/hub/snapshot.h"
#include "support/errors.h"

namespace paddock::hub {
namespace {

TEST(Folder, ItsRevisionFollowsItsFilesAndNothingElse) {
  const TemporaryFolder one;
  const TemporaryFolder other;
  const auto revision = [](const Path& path) {
    return Snapshot(parse_model(path.string()), {}).revision();
  };
  write_file(one.path() / "config.json", "{}");
  write_file(other.path() / "config.json", "{}");
  write_file(other.path() / ".DS_Store", "x");
  make_folder(other.path() / "checkpoint-500");
  EXPECT_TRUE(is_commit(revision(one.path())));
  EXPECT_EQ(revision(one.path()), revision(other.path()));
  write_file(other.path() / "config.json", "[]");
  EXPECT_NE(revision(one.path()), revision(other.path()));
}

TEST(ModelSource, ReadsNamesAndAddresses) {
  const auto read = [](std::string_view model) { return to_string(parse_model(model)); };
  EXPECT_EQ(read(" Org/name-1.5_b\n"), "Org/name-1.5_b");
  EXPECT_EQ(read("org/name@refs/pr/1"), "org/name@refs/pr/1");
  EXPECT_EQ(read("https://huggingface.co/org/name/?library=peft"), "org/name");
  EXPECT_EQ(read("hf.co/org/name/blob/refs%2Fpr%2F1/config.json"), "org/name@refs/pr/1");
  const TemporaryFolder folder;
  EXPECT_EQ(parse_model(folder.path().string() + "/./").repo, folder.path().filename());
}

TEST(ModelSource, RefusesAllElse) {
  for (const char* model : {"", "gpt2", "a/b/c", "a/..", "a--b/c", "a/b c", "a/b@", "a/b@../x",
                            "https://example.org/a/b", "https://huggingface.co/datasets/a/b"}) {
    EXPECT_THAT([&] { parse_repo(model); }, fails_with(ErrorKind::Invalid, "")) << model;
  }
  EXPECT_THAT([] { parse_model("./absent"); }, fails_with(ErrorKind::NotFound, "no folder"));
}

TEST(Settings, FollowTheHubsVariables) {
  const TemporaryFolder home;
  for (const char* name : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_CACHE",
                           "HUGGINGFACE_HUB_CACHE"}) {
    unsetenv(name);
  }
  setenv("HF_HOME", home.path().c_str(), 1);
  write_file(home.path() / "token", "from-file\r\n");
  EXPECT_EQ(Settings::from_environment().token, "from-file");
  EXPECT_EQ(Settings::from_environment().cache, home.path() / "hub");

  setenv("HF_TOKEN", "from-variable", 1);
  setenv("HF_HUB_CACHE", "/cache", 1);
  setenv("HF_HUB_OFFLINE", "True", 1);
  setenv("HF_ENDPOINT", "http://127.0.0.1:1", 1);
  const Settings settings = Settings::from_environment();
  EXPECT_EQ(settings.token, "from-variable");
  EXPECT_EQ(settings.cache, "/cache");
  EXPECT_EQ(settings.endpoint, "http://127.0.0.1:1");
  EXPECT_TRUE(settings.offline);
}

}  // namespace
}  // namespace paddock::hub
