#include "server/app/backup/backup.h"

#include <utility>

#include "base/log.h"
#include "server/lifecycle/fixture.h"
#include "server/lifecycle/gc.h"
#include "server/store/models/uploads.h"
#include "support/artifacts.h"

namespace paddock::app {
namespace {

using submission::Change;
using testing::IsEmpty;

// An installation that changes at a chosen step of its backup.
class BusyInstallation : public lifecycle::LifecycleFixture {
 public:
  BusyInstallation() {
    log::configure(log::Level::Error, log::Format::Text);
    if (test_postgres()) order.settings.database = postgres_url_for(folder.path());
  }

  std::string deploy_upload() {
    const std::string upload = uploads.create({"ada"});
    for (const char* name : {"one", "sub/two"}) {
      uploads.add_file(upload, {"ada"}, name, {[&](uint64_t, const auto& sink) { sink(name); }});
    }
    std::string id = submit({{"model_repo", "folder"}, {"upload", upload}});
    const std::string key = artifacts->put(write_stub_artifact(folder.path() / "work/new", id));
    const lifecycle::Job job = claim(id).value();
    job.save({.model = {id, key}});
    job.succeed();
    return id;
  }

  void remove_everything() {
    for (const std::string& id : store::list_ids(*database)) {
      submissions.change(id, Change::Teardown, "bo");
    }
    clock.advance(std::chrono::days(2));
    collector.collect(/*is_dry_run=*/false);
  }

  // It has all that its own database refers to, and no other artifact.
  void expect_consistent_backup() const {
    const auto copy = store::open_sqlite(order.destination / "paddock.db");
    const auto stored = artifacts::open_folder_store(order.destination / "artifacts");
    size_t needed = 0;
    for (const submission::Record& each : store::list_submissions(*copy)) {
      if (each.status == submission::Status::TornDown) continue;
      EXPECT_TRUE(stored->find(each.outcome.model.artifact)) << each.id;
      ++needed;
    }
    EXPECT_EQ(stored->list().size(), needed);
    for (const std::string& upload : store::upload_ids(*copy)) {
      EXPECT_EQ(
          artifacts::open_folder_file_store(order.destination / "uploads")->list(upload).size(), 2);
    }
  }

  TemporaryFolder elsewhere;
  BackupOrder order{.data_folder = folder.path(), .destination = elsewhere.path() / "backup"};
  std::unique_ptr<artifacts::FileStore> files = artifacts::open_folder_file_store(folder.path());
  lifecycle::Uploads uploads{*database, clock, *files, folder.path() / "receiving", {}};
  lifecycle::Collector collector{
      *database, *artifacts, *files, uploads, folder.path() / "work", folder.path() / "hub"};
};

// The steps: an artifact, an upload's two files, the database, and the same for a newcomer that
// arrives just before the snapshot.
constexpr int kBackupSteps = 7;

class BackupAtEachStep : public BusyInstallation, public testing::WithParamInterface<int> {};

TEST_P(BackupAtEachStep, ATeardownAndAGcLeaveItConsistent) {
  deploy_upload();
  int steps = 0;
  bool has_newcomer = false;
  order.on_step = [&](std::string_view step) {
    if (step == "copying the database" && !std::exchange(has_newcomer, true)) deploy_upload();
    if (steps++ == GetParam()) remove_everything();
  };
  EXPECT_THAT(back_up(order).warnings, IsEmpty());
  EXPECT_GT(steps, GetParam());
  expect_consistent_backup();
}

INSTANTIATE_TEST_SUITE_P(Backup, BackupAtEachStep, testing::Range(0, kBackupSteps));

TEST_F(BusyInstallation, AStopAtAnyStepLeavesNothing) {
  deploy_upload();
  for (const int last_step : {0, 1, 2, 3}) {
    std::stop_source interruption;
    order.stop = interruption.get_token();
    order.on_step = [&, steps = 0](std::string_view) mutable {
      if (steps++ == last_step) interruption.request_stop();
    };
    EXPECT_THAT([&] { back_up(order); }, fails_with(ErrorKind::Unavailable, "interrupted"));
    EXPECT_TRUE(std::filesystem::is_empty(elsewhere.path()));
  }
}

TEST_F(BusyInstallation, AJobThatHasStoredNothingYetIsNoLoss) {
  claim(submit()).value().hold(std::string(64, 'a'));
  const BackupReport report = back_up(order);
  EXPECT_THAT(report.warnings, IsEmpty());
  EXPECT_EQ(report.submissions, 1);
}

TEST_F(BusyInstallation, ASecondBackupToTheSamePlaceLeavesTheFirstAlone) {
  deploy_upload();
  const BackupOrder second = order;
  order.on_step = [&](std::string_view) {
    EXPECT_THAT([&] { back_up(second); }, fails_with(ErrorKind::Invalid, "is being written"));
  };
  EXPECT_EQ(back_up(order).artifacts, 1);
  expect_consistent_backup();
}

}  // namespace
}  // namespace paddock::app
