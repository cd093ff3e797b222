#include "base/json/json_path.h"
#include "base/strings.h"
#include "domain/facts/facts.h"
#include "domain/facts/format.h"
#include "domain/submission/card.h"
#include "domain/submission/progress_text.h"
#include "domain/submission/status.h"
#include "server/platform/services/boards.h"
#include "server/web/chart.h"
#include "server/web/listing.h"
#include "server/web/pages/pages.h"

namespace paddock::web {
namespace {

using submission::Change;
using submission::Status;

// The changes that would change something.
Json offered_changes(Status status) {
  Json offered;
  for (const Change change :
       {Change::Deactivate, Change::Redeploy, Change::Protect, Change::Teardown, Change::Cancel}) {
    offered[to_string(change)] = status_after(change, status).value_or(status) != status;
  }
  return offered;
}

Json latency_chart(const std::optional<submission::ProfileResult>& profile) {
  if (!profile) return nullptr;
  Series mean{"Mean"};
  Series slowest{"90th percentile"};
  for (const submission::ProfileLevel& level : profile->levels) {
    const std::string hint = facts::joined({facts::format_counted(level.clients, "client"),
                                            facts::format_figure(level.throughput) + "/s",
                                            facts::format_seconds(level.mean)});
    mean.points.push_back({.x = level.throughput, .y = level.mean, .hint = hint});
    slowest.points.push_back({.x = level.throughput, .y = level.p90, .hint = hint});
  }
  return draw({.description = "Latency against throughput, as more clients ask at once",
               .x = {.title = "Replies a second", .from_zero = true},
               .y = {.title = "Latency, in seconds", .from_zero = true},
               .series = {mean, slowest},
               .rule = Rule{submission::kReferenceLatency, "3.7 s"}});
}

Json rating_chart(const Visit& visit, std::string_view id, arena::Board board) {
  Series ratings{"Rating"};
  const Json reply = visit.ask(platform::rating_history, board, id);
  for (const Json& fit : reply.at("history")) {
    ratings.points.push_back(
        {.x = seconds_of(text_at(fit, "time")),
         .y = fit.at("celo_rating"),
         .low = number_at(fit, "rating_lo95"),
         .high = number_at(fit, "rating_hi95"),
         .hint = facts::with(fit, "celo_rating", facts::format_count, "{} after ") +
                 facts::format_counted(fit.at("num_battles"), "battle")});
  }
  if (ratings.points.size() < 2) return nullptr;
  return draw(
      {.description = "The rating over time, with its 95% interval",
       .x = {"Time (UTC)", Scale::Unit::Time},
       .y = {board == arena::Board::Auto ? "Rating by model-labelled votes, with its 95% interval"
                                         : "Rating, with its 95% interval"},
       .series = {ratings}});
}

Json applicable_facts(const facts::Section& section) {
  Json facts = Json::array();
  for (const facts::Fact& fact : section.facts) {
    if (fact.applies()) facts.push_back(to_json(fact));
  }
  return facts;
}

}  // namespace

Json card_page(const Visit& visit) {
  Json card = visit.ask(platform::show_card, visit.id);
  const std::string id = card.at("submission_id");
  const Status status = submission::parse_status(text_at(card, "status")).value();
  for (Json& stage : card.at("stages"))
    stage["doing"] = submission::describe_progress(stage.at("progress"));

  Json page{{"is_at_work", status == Status::Pending || card.at("evaluating") == true},
            {"serves", may_serve(status)},
            {"offered", offered_changes(status)},
            {"latency_chart", latency_chart(submission::profile_on(card))},
            {"rating_chart", rating_chart(visit, id, arena::Board::People)}};
  if (page["rating_chart"].is_null()) {
    page["rating_chart"] = rating_chart(visit, id, arena::Board::Auto);
  }
  for (const facts::Section& section : facts::measured_sections(card)) {
    page["headlines"].push_back(to_json(section.facts.front()));
    page["sections"][section.name] = applicable_facts(section);
  }
  for (const facts::Section& section : facts::setting_sections(card)) {
    page["sections"][section.name] = applicable_facts(section);
  }
  page["card"] = std::move(card);
  return page;
}

Json flagged_page(const Visit& visit) {
  const Json card = visit.ask(platform::show_card, visit.id);
  const Listing listing(visit, {.path = card_path(visit.id) + "/flagged", .columns = {{"score"}}});
  const auto safety = submission::safety_on(card);
  const size_t total = safety ? safety->tally.flagged : 0;
  const Json flagged = visit.ask(platform::list_flagged, visit.id,
                                 static_cast<int>(listing.first_row(total)), int{kRowsPerPage});
  return {{"card", card}, {"replies", flagged.at("replies")}, {"listing", listing.describe(total)}};
}

}  // namespace paddock::web
