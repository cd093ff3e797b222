#include "server/arena/arena.h"

#include "base/log.h"
#include "base/strings.h"
#include "domain/submission/card.h"
#include "server/arena/eligibility.h"
#include "server/arena/ratings/card_fields.h"
#include "server/arena/ratings/reports.h"
#include "server/arena/voters.h"
#include "server/store/models/submissions.h"

namespace paddock::arena {
namespace {

constexpr Metrics::Name kFitSeconds{"paddock_rating_fit_seconds", "Time to fit and store ratings"};

constexpr Seconds kRotationCheck{0.25};

// With no new votes, a status can still change, or a grace period end.
constexpr int kFitIntervalsBetweenRulings = 10;

// So that fitting takes at most a fifth of a core, however many votes there are.
constexpr double kRestPerSecondOfFit = 4;

Json describe(const store::Verdict& verdict, submission::Status status, const Options& options) {
  const bool is_retired = verdict.decision == store::Decision::Retired;
  const bool is_inactive = status == submission::Status::Inactive;
  if (is_retired && !is_inactive && status != submission::Status::TornDown) return nullptr;
  const Time teardown = after(verdict.decided, options.teardown_grace);
  return {{"decision", store::kDecisionNames.of(verdict.decision)},
          {"reason", verdict.reason},
          {"decided_at", format_timestamp(verdict.decided)},
          {"teardown_at", is_retired && is_inactive ? Json(format_timestamp(teardown)) : Json()}};
}

// It is no error, since a new installation may name its anchor before that is submitted.
void warn_of_unknown_anchor(store::Sql& sql, const std::string& anchor) {
  if (anchor.empty() || store::find_status(sql, anchor)) return;
  log::warning("the setting `anchor` has no effect until there is a submission with the id '{}'{}",
               excerpt(anchor), did_you_mean(anchor, store::list_ids(sql)));
}

}  // namespace

Arena::Arena(const Parts& parts, Options options, Upkeep upkeep)
    : parts_(parts),
      options_(std::move(options)),
      upkeep_(upkeep),
      roster_(parts.database, parts.gate, options_.eligibility),
      boards_(parts.database, roster_, options_.eligibility),
      fitter_(parts.database, parts.clock, options_, roster_, boards_),
      lineup_(parts.gateway, parts.clock, options_),
      battles_(parts.database, parts.clock, parts.gateway, lineup_, parts.metrics, options_),
      retirement_{parts.database, parts.submissions, parts.clock, options_},
      champion_{parts.database, parts.clock, parts.gate, options_},
      rotating_("warming models for battles", kRotationCheck, [this] {
        if (lineup_.is_due()) lineup_.rotate(field(Board::People), stop_.get_token());
      }) {
  if (upkeep == Upkeep::OnDemand) return;
  warn_of_unknown_anchor(parts.database, options_.anchor);
  keeping_up_.emplace("keeping the ratings", options_.fit_interval, [this] { keep_up(); });
}

Arena::~Arena() { stop_.request_stop(); }

BlindBattle Arena::open_battle(const BattleRequest& request) {
  return battles_.open(request, field(request.judge.empty() ? Board::People : Board::Auto));
}

std::shared_ptr<const Snapshot> Arena::snapshot(Board board) {
  catch_up();
  return boards_.snapshot(board);
}

std::shared_ptr<const Leaderboard> Arena::leaderboard(Board board) {
  catch_up();
  return boards_.leaderboard(board);
}

Json Arena::fit_of(const Leaderboard& board) const {
  Json fit =
      describe_fit(board.snapshot(), parts_.clock.now(), store::last_vote_number(parts_.database));
  if (const auto note = note_on_anchor(board.snapshot(), board.roster(), options_.anchor)) {
    fit["notes"].push_back(*note);
  }
  return fit;
}

Json Arena::full_card(const submission::Record& record) {
  store::Database& database = parts_.database;
  Json card = submission::make_card(record);
  const auto rule = broken_rule(database, options_.eligibility, record);
  add_rating_fields(card, record, *snapshot(Board::People), rule, options_.eligibility);
  if (card["celo_rating"].is_null() && snapshot(Board::Auto)->number_of(record.id)) {
    card["not_measured"]["celo_rating"] =
        "only models have voted on it, and they have a board of their own";
  }
  if (rule) card["warnings"].push_back(eligibility_warning(*rule));

  const store::Reliability reliability = store::find_reliability(database, record.id);
  card["reliability"] = {{"answered", reliability.answered},
                         {"failed", reliability.failed},
                         {"excused", reliability.excused},
                         {"skipped", reliability.skipped},
                         {"abandoned", reliability.abandoned}};
  if (const auto verdict = store::find_verdict(database, record.id)) {
    card["retirement"] = describe(*verdict, record.status, options_);
  }
  return card;
}

std::optional<std::string> Arena::warning_for(const submission::Spec& spec) const {
  return broken_rule(parts_.database, options_.eligibility, {.spec = spec})
      .transform(eligibility_warning);
}

std::vector<Ruling> Arena::apply_retirement() {
  boards_.reload();
  fitter_.heed_voids();
  return retirement_.apply(field(Board::People));
}

// The verdicts are read first. With the roster first, a model that was retired in between would
// seem to have been redeployed.
Field Arena::field(Board board) {
  store::Verdicts verdicts;
  if (board == Board::People) verdicts = store::list_verdicts(parts_.database);
  return {roster_.current(), snapshot(board), std::move(verdicts), options_.keep_top};
}

void Arena::catch_up() {
  if (upkeep_ == Upkeep::InBackground) return;
  boards_.reload();
  if (fitter_.is_behind()) parts_.leadership.lead([this] { fitter_.fit(); });
}

void Arena::keep_up() {
  boards_.reload();
  if (!parts_.leadership.is_leader()) return;
  if (since_fit_.elapsed() >= rest_ && fitter_.is_behind()) {
    const Stopwatch watch;
    fitter_.fit();
    parts_.metrics.observe_seconds(kFitSeconds, watch.elapsed().count());
    rest_ = watch.elapsed() * kRestPerSecondOfFit;
    since_fit_.restart();
    govern();
  } else if (since_governing_.elapsed() >= options_.fit_interval * kFitIntervalsBetweenRulings) {
    govern();
  }
}

void Arena::govern() {
  since_governing_.restart();
  constexpr Seconds kLongestChat = std::chrono::hours(1);
  store::delete_forgettings_before(parts_.database, after(parts_.clock.now(), -kLongestChat));
  if (options_.conversation_retention) {
    const Time cutoff = after(parts_.clock.now(), -*options_.conversation_retention);
    delete_conversations_before(parts_.database, cutoff);
    anonymize_experiments_before(parts_.database, cutoff);
  }
  if (!boards_.snapshot(Board::People)->fitted || !parts_.leadership.is_leader()) return;
  fitter_.heed_voids();
  const Field now = field(Board::People);
  if (options_.auto_retire) {
    retirement_.apply(now);
  } else {
    retirement_.reinstate(now);
  }
  // The field is read again, since a model that was just reinstated may be the best.
  champion_.follow(field(Board::People));
}

}  // namespace paddock::arena
