#include <map>

#include "base/crypto/hash.h"
#include "base/enum_names.h"
#include "server/lifecycle/aliases.h"
#include "server/lifecycle/fixture.h"
#include "server/store/models/holdings.h"
#include "support/property.h"

// Users, an admin and servers act on one submission in any order. The real database must do what a
// few lines of bookkeeping do.
namespace paddock::lifecycle {
namespace {

using submission::Change;
using submission::Status;

enum class Step {
  // As in Change.
  Deactivate,
  Redeploy,
  Protect,
  Teardown,
  Cancel,

  Evaluate,
  PointAlias,
  RemoveAlias,
  Claim,  // by a new attempt
  LeaseEnds,
  Pass,  // this and the next are the newest attempt's
  Fail,
  StalePass  // by the attempt before it
};

constexpr auto kStepNames = enum_names<Step>("deactivate", "redeploy", "protect", "teardown",
                                             "cancel", "evaluate", "point alias", "remove alias",
                                             "claim", "lease ends", "pass", "fail", "stale pass");

// How RapidCheck shows a failing case.
// NOLINTNEXTLINE(readability-identifier-naming)
void showValue(Step step, std::ostream& out) { out << kStepNames.of(step); }

// The table of statuses in the API's documentation, with what may be asked for again.
std::optional<Status> documented_end_of(Step step, Status from) {
  using enum Status;
  const std::map<Step, std::map<Status, Status>> table{
      {Step::Deactivate, {{Deployed, Inactive}, {Protected, Inactive}, {Inactive, Inactive}}},
      {Step::Redeploy,
       {{Inactive, Deployed},
        {Protected, Deployed},
        {Deployed, Deployed},
        {Failed, Pending},
        {TornDown, Pending},
        {Pending, Pending}}},
      {Step::Protect, {{Deployed, Protected}, {Protected, Protected}}},
      {Step::Teardown,
       {{Deployed, TornDown},
        {Protected, TornDown},
        {Inactive, TornDown},
        {Failed, TornDown},
        {TornDown, TornDown}}},
      {Step::Cancel, {{Pending, Failed}, {Failed, Failed}}}};
  const auto& ends = table.at(step);
  return ends.contains(from) ? std::optional(ends.at(from)) : std::nullopt;
}

class Bookkeeping {
 public:
  enum class JobState { None, Free, Held, Overdue };

  Status status = Status::Pending;
  JobState job = JobState::Free;
  bool holds_artifact = false;
  std::vector<std::string> moves;  // "pending -> deployed"

  // Whether the step is allowed. One that is not changes nothing.
  bool take(Step step) {
    switch (step) {
      case Step::Evaluate:
        if (job == JobState::None && serves()) job = JobState::Free;
        return job != JobState::None;
      case Step::PointAlias:
        return has_alias_ = serves();
      case Step::RemoveAlias:
        return std::exchange(has_alias_, false);
      case Step::Claim:
        if (job == JobState::None || job == JobState::Held) return false;
        job = JobState::Held;
        return holds_artifact = true;
      case Step::LeaseEnds:
        if (job == JobState::Held) job = JobState::Overdue;
        return true;
      case Step::Pass:
        return end_job(Status::Deployed);
      case Step::Fail:
        return end_job(Status::Failed);
      case Step::StalePass:
        return false;
      default:
        return change(step);
    }
  }

 private:
  bool serves() const { return may_serve(status); }

  bool end_job(Status verdict) {
    if (job != JobState::Held && job != JobState::Overdue) return false;
    job = JobState::None;
    if (status == Status::Pending) move_to(verdict);
    return true;
  }

  bool change(Step step) {
    if (step == Step::Cancel && serves())
      return std::exchange(job, JobState::None) != JobState::None;
    const std::optional<Status> end = documented_end_of(step, status);
    if (!end || (has_alias_ && !may_serve(*end))) return false;
    if (*end == status) return true;
    move_to(*end);
    if (!serves()) job = status == Status::Pending ? JobState::Free : JobState::None;
    if (status == Status::TornDown) holds_artifact = false;
    return true;
  }

  void move_to(Status end) {
    moves.push_back(fmt::format("{} -> {}", to_string(status), to_string(end)));
    status = end;
  }

  bool has_alias_ = false;
};

class AnyHistory : public LifecycleFixture {
 protected:
  struct Subject {
    std::string id;
    std::string name;  // of its alias and its artifact
    std::vector<Job> attempts;
  };

  Subject new_subject() { return {submit(), sha256(std::to_string(++subjects_))}; }

  // Whether it was allowed.
  bool take(Step step, Subject& subject) {
    try {
      return attempt(step, subject);
    } catch (const JobLost&) {
      return false;
    } catch (const Error& error) {
      RC_ASSERT(error.kind() == ErrorKind::Invalid || error.kind() == ErrorKind::NotFound);
      return false;
    }
  }

  std::vector<std::string> logged_moves(const std::string& id) {
    std::vector<std::string> moves;
    for (const std::string& entry : log_of(id)) {
      if (entry.contains(" -> ")) moves.push_back(entry.substr(0, entry.find(':')));
    }
    return moves;
  }

 private:
  bool attempt(Step step, Subject& subject) {
    auto& [id, name, attempts] = subject;
    const AliasEditor aliases{*database, clock, "admin"};
    switch (step) {
      case Step::Evaluate:
        submissions.evaluate(id, "bo");
        return true;
      case Step::PointAlias:
        return aliases.set(name, id).target.submission_id == id;
      case Step::RemoveAlias:
        return aliases.remove(name).target.submission_id == id;
      case Step::Claim: {
        const std::optional<Job> job = claim(id);
        if (job) attempts.emplace_back(*job).hold(name);
        return job.has_value();
      }
      case Step::LeaseEnds:
        clock.advance(Job::kLease);
        return true;
      case Step::Pass:
        if (!attempts.empty()) attempts.back().succeed();
        return !attempts.empty();
      case Step::Fail:
        if (!attempts.empty()) attempts.back().fail(ErrorKind::Invalid, "bad weights");
        return !attempts.empty();
      case Step::StalePass:
        if (attempts.size() > 1) attempts[attempts.size() - 2].succeed();
        return attempts.size() > 1;
      default:
        submissions.change(id, static_cast<Change>(step), "bo");
        return true;
    }
  }

  int subjects_ = 0;
};

TEST_F(AnyHistory, LeavesTheStatusJobHoldingAndLogThatTheRulesSay) {
  using enum Step;
  // The pipeline's steps come more often, or few histories would get past it.
  const auto any_step = rc::gen::element(Claim, Claim, Claim, Pass, Pass, Pass, Fail, StalePass,
                                         LeaseEnds, Redeploy, Redeploy, Deactivate, Protect,
                                         Teardown, Cancel, Evaluate, PointAlias, RemoveAlias);
  EXPECT_TRUE(rc::check([&] {
    Subject subject = new_subject();
    Bookkeeping expected;
    for (const Step step : *list_of(any_step, 60)) {
      RC_ASSERT(take(step, subject) == expected.take(step));
      RC_ASSERT(to_string(*store::find_status(*database, subject.id)) ==
                to_string(expected.status));
      RC_ASSERT(store::has_job(*database, subject.id) ==
                (expected.job != Bookkeeping::JobState::None));
      RC_ASSERT(store::is_held(*database, subject.name) == expected.holds_artifact);
    }
    RC_ASSERT(logged_moves(subject.id) == expected.moves);
  }));
}

}  // namespace
}  // namespace paddock::lifecycle
