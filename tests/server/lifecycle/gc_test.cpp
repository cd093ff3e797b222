#include "server/lifecycle/gc.h"

#include <array>

#include "base/log.h"
#include "server/lifecycle/drafts.h"
#include "server/lifecycle/fixture.h"
#include "storage/artifacts/shared_tokenizers.h"
#include "storage/artifacts/source_copies.h"
#include "support/artifacts.h"

namespace paddock::lifecycle {
namespace {

using submission::Change;
using testing::ElementsAre;
using testing::IsEmpty;

class Gc : public LifecycleFixture {
 protected:
  Gc() { log::configure(log::Level::Error, log::Format::Text); }

  std::string store_artifact(const std::string& revision) {
    return artifacts->put(write_stub_artifact(folder.path() / "draft", revision));
  }

  std::vector<std::string> collect(bool is_dry_run = false) const {
    std::vector<std::string> names;
    for (const Garbage& garbage : collector.collect(is_dry_run).removed) {
      names.push_back(garbage.name);
    }
    return names;
  }

  std::unique_ptr<artifacts::FileStore> files = artifacts::open_folder_file_store(folder.path());
  Uploads uploads{*database, clock, *files, folder.path() / "receiving", {}};
  Collector collector{
      *database, *artifacts, *files, uploads, folder.path() / "work", folder.path() / "hub"};
};

TEST_F(Gc, RemovesOnlyWhatNothingRefersToAndADryRunOnlySaysSo) {
  const std::string held = store_artifact("held");
  submissions.change(deploy(held), Change::Deactivate, "bo");
  const Drafts in_use(collector.work_folder, submit());
  const Drafts abandoned(collector.work_folder, "gone_v1");
  const std::string orphan = store_artifact("orphan");
  const std::string old_upload = uploads.create({"ada"});
  clock.advance(std::chrono::days(2));
  uploads.create({"ada"});

  for (const bool is_dry_run : {true, false}) {
    EXPECT_THAT(collect(is_dry_run),
                ElementsAre(abandoned.path().filename().string(), old_upload, orphan));
    EXPECT_EQ(artifacts->find(orphan).has_value(), is_dry_run);
    EXPECT_EQ(std::filesystem::exists(abandoned.path()), is_dry_run);
  }
  EXPECT_THAT(collect(), IsEmpty());
  EXPECT_TRUE(artifacts->find(held));
  EXPECT_TRUE(std::filesystem::exists(in_use.path()));
}

TEST_F(Gc, AnArtifactThatAJobFoundAfterTakingHoldIsNeverRemoved) {
  const Job job = claim(submit()).value();
  std::vector<std::string> found;
  {
    const std::jthread collecting([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) collect();
    });
    for (int round = 0; round < 30; ++round) {
      const std::string key = store_artifact(std::to_string(round));
      job.hold(key);
      if (artifacts->find(key)) found.push_back(key);
    }
  }
  for (const std::string& key : found) EXPECT_TRUE(artifacts->find(key));
}

TEST_F(Gc, ACopyOfTheSourceLastsUntilItsLastSubmissionIsTornDown) {
  const std::string commit(40, 'a');
  const Path source = write_stub_artifact(folder.path() / "source", commit);
  artifacts::keep_source_copy(*files, commit, {{"model.gguf", source / "model.gguf"}},
                              [](uint64_t) {});
  for (const std::string& id : {deploy("", commit), deploy("", commit)}) {
    EXPECT_THAT(collect(), IsEmpty());
    submissions.change(id, Change::Teardown, "bo");
  }
  EXPECT_THAT(collect(), ElementsAre(commit));
  EXPECT_FALSE(artifacts::find_source_copy(*files, commit));
}

TEST_F(Gc, ATokenizerLastsFromBeforeItIsRecordedUntilItsLastEndpointIsTornDown) {
  const Json body{
      {"endpoint", {{"url", "http://127.0.0.1:1"}, {"model", "m"}, {"tokenizer", "o/t"}}}};
  const std::array ids{submit(body), submit(body)};
  const std::string name =
      artifacts::share_tokenizer(*files, write_stub_artifact(folder.path() / "source", "commit"));
  EXPECT_THAT(collect(), IsEmpty());
  for (const std::string& id : ids) {
    const Job job = claim(id).value();
    job.save({.endpoint_tokenizer = name});
    job.succeed();
  }
  for (const std::string& id : ids) {
    EXPECT_THAT(collect(), IsEmpty());
    submissions.change(id, Change::Teardown, "bo");
  }
  EXPECT_THAT(collect(), ElementsAre(Path(name).filename().string()));
  EXPECT_THAT(files->list(name), IsEmpty());
}

TEST_F(Gc, AUsersFilesInFoldersOfTheSameNamesStay) {
  const auto place = [&](const char* name) {
    Path file = folder.path() / name;
    make_folder(file.parent_path());
    write_file(file, "text");
    std::filesystem::last_write_time(
        file, std::chrono::file_clock::from_sys(clock.now() - std::chrono::days(2)));
    return file;
  };
  const std::array theirs{place("work/notes.txt"),        place("work/thesis/one.tex"),
                          place("sources/kernel/main.c"), place("receiving/letter"),
                          place("receiving/mail/file"),   place("artifacts/build/app")};
  const std::array ours{place("work/gone_v1.0123456789abcdef/model/model.gguf"),
                        place("sources/.arriving-0123456789abcdef/file"),
                        place("receiving/upload_ab.0123456789abcdef/file")};
  collect();
  for (const Path& file : theirs) EXPECT_TRUE(std::filesystem::exists(file)) << file;
  for (const Path& file : ours) EXPECT_FALSE(std::filesystem::exists(file)) << file;
}

}  // namespace
}  // namespace paddock::lifecycle
