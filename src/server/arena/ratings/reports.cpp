#include "server/arena/ratings/reports.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "domain/stats/rating_errors.h"

namespace paddock::arena {
namespace {

std::vector<std::string> notes_on(const Snapshot& snapshot) {
  std::vector<std::string> notes;
  if (snapshot.votes == 0) return notes;
  if (!snapshot.judges.empty()) {
    notes.push_back(fmt::format("These votes are model-labelled, by {}; people may not agree.",
                                fmt::join(snapshot.judges, " and ")));
  } else if (snapshot.voters < stats::kFewVoters) {
    notes.push_back(fmt::format("These ratings rest on only {} voter{}; others may not agree.",
                                snapshot.voters, snapshot.voters == 1 ? "" : "s"));
  }
  if (std::ranges::any_of(snapshot.models,
                          [](const auto& it) { return it.counts.stand_ins > 0; })) {
    notes.emplace_back(
        "Submitters' own votes stand in for models that no other voter has rated; they decide no "
        "retirement and no champion.");
  }
  if (snapshot.group_count() > 1) {
    notes.push_back(fmt::format(
        "The models fall into {} groups that have never met, so ratings compare only within one.",
        snapshot.group_count()));
  }
  if (const auto& effect = snapshot.ratings.length_effect()) {
    notes.push_back(fmt::format(
        "Length is controlled for: a reply twice as long gains {:.0f} points (95%: {:.0f} to "
        "{:.0f}).",
        effect->value, effect->lo95(), effect->hi95()));
  }
  return notes;
}

Json describe_meetings(const Snapshot& snapshot, int model, int opponent) {
  const std::optional<HeadToHead> record = snapshot.head_to_head(model, opponent);
  if (!record) return nullptr;
  const int64_t battles = record->battles();
  const std::optional<stats::Estimate> lead = snapshot.ratings.lead(model, opponent);
  return {{"battles", battles},
          {"wins", record->wins},
          {"losses", record->losses},
          {"ties", record->ties},
          {"win_ratio", battles > 0 ? Json((record->wins + record->ties / 2.0) / battles) : Json()},
          {"expected", lead ? Json(stats::preference(*lead).chance) : Json()}};
}

Json describe_preference(const stats::Estimate& lead) {
  const stats::Preference preferred = stats::preference(lead);
  return {{"chance", preferred.chance}, {"lo95", preferred.lo95},   {"hi95", preferred.hi95},
          {"lead", lead.value},         {"lead_lo95", lead.lo95()}, {"lead_hi95", lead.hi95()}};
}

}  // namespace

Json describe_fit(const Snapshot& snapshot, Time now, int64_t last_stored_vote) {
  Json fit{{"fitted_at", nullptr},
           {"age_seconds", nullptr},
           {"up_to_date", snapshot.last_vote >= last_stored_vote},
           {"votes", snapshot.votes},
           {"voters", snapshot.voters},
           {"groups", snapshot.group_count()},
           {"anchor", snapshot.anchor ? Json(snapshot.models[*snapshot.anchor].id) : Json()},
           {"judges", snapshot.judges},
           {"length_effect", nullptr},
           {"notes", notes_on(snapshot)}};
  if (snapshot.fitted) {
    fit["fitted_at"] = format_timestamp(*snapshot.fitted);
    fit["age_seconds"] = std::max(Seconds(now - *snapshot.fitted).count(), 0.0);
  }
  if (const auto& effect = snapshot.ratings.length_effect()) {
    fit["length_effect"] = {
        {"points", effect->value}, {"lo95", effect->lo95()}, {"hi95", effect->hi95()}};
  }
  return fit;
}

std::optional<std::string> note_on_anchor(const Snapshot& snapshot, const Roster& roster,
                                          std::string_view wanted) {
  if (wanted.empty()) wanted = snapshot.lasting_anchor;
  if (wanted.empty() || !snapshot.anchor || snapshot.number_of(wanted) == snapshot.anchor)
    return std::nullopt;
  const std::string& stand_in = snapshot.models[*snapshot.anchor].id;
  if (roster.find(wanted) != nullptr) {
    return fmt::format("{} is the anchor until {} has a vote.", stand_in, wanted);
  }
  std::vector<std::string> rated;
  rated.reserve(snapshot.models.size());
  for (const RatedModel& model : snapshot.models) rated.push_back(model.id);
  const std::string hint = did_you_mean(wanted, rated);
  return fmt::format("{} is the anchor, as the setting `anchor` names no submission: '{}'{}",
                     stand_in, excerpt(wanted), hint.empty() ? "." : hint);
}

Json win_matrix(const Snapshot& snapshot, std::span<const BoardRow* const> rows, size_t size) {
  Json matrix{{"models", Json::array()}, {"cells", Json::array()}};
  std::vector<int> models;
  for (const BoardRow* row : rows) {
    if (models.size() == size || !row->model || !snapshot.featured.contains(*row->model)) continue;
    models.push_back(*row->model);
    matrix["models"].push_back({{"submission_id", row->entry->id()},
                                {"display_name", row->entry->record->display_name()}});
  }
  for (const int model : models) {
    Json& cells = matrix["cells"].emplace_back(Json::array());
    for (const int other : models) {
      cells.push_back(other == model ? Json() : describe_meetings(snapshot, model, other));
    }
  }
  return matrix;
}

Json compare(const Snapshot& snapshot, const BoardRow& a, const BoardRow& b) {
  const Json& hardware = a.fields.at("hardware_name");
  Json json{{"a", a.fields},
            {"b", b.fields},
            {"preference", nullptr},
            {"head_to_head", nullptr},
            {"same_hardware", !hardware.is_null() && hardware == b.fields.at("hardware_name")},
            {"not_measured", Json::object()}};
  Json& excuses = json.at("not_measured");
  if (!a.model || !b.model) {
    const std::string why = (a.model ? b : a).entry->id() + " has no ranked vote yet";
    excuses = {{"preference", why}, {"head_to_head", why}};
    return json;
  }
  if (const auto lead = snapshot.ratings.lead(*a.model, *b.model)) {
    json["preference"] = describe_preference(*lead);
  } else {
    excuses["preference"] = "no chain of battles links the two yet";
  }
  json["head_to_head"] = describe_meetings(snapshot, *a.model, *b.model);
  if (json["head_to_head"].is_null()) {
    excuses["head_to_head"] = fmt::format("it is kept only for the best {} models", kMaxFeatured);
  }
  return json;
}

Json describe_history(std::vector<store::RatingPoint> points, const Snapshot& snapshot,
                      std::string_view id) {
  const std::optional<int> model = snapshot.number_of(id);
  if (model && (points.empty() || points.back().time < snapshot.fitted)) {
    const stats::Estimate now = snapshot.points(*model);
    points.push_back(
        {*snapshot.fitted, snapshot.ratings[*model].battles, now.value, now.lo95(), now.hi95()});
  }
  Json history = Json::array();
  for (const store::RatingPoint& point : points) {
    history.push_back({{"time", format_timestamp(point.time)},
                       {"num_battles", point.battles},
                       {"celo_rating", point.rating},
                       {"rating_lo95", point.lo95},
                       {"rating_hi95", point.hi95}});
  }
  return history;
}

std::span<const std::string> csv_columns() {
  // clang-format off
  static const std::vector<std::string> columns{
      "rank", "rank_best", "rank_worst", "submission_id", "display_name", "status",
      "celo_rating", "rating_lo95", "rating_hi95", "provisional", "rating_group", "is_anchor",
      "num_battles", "num_wins", "win_ratio", "num_voters", "few_voters", "thumbs_up",
      "thumbs_down", "ineligible_reason",
      "family_friendly_score", "family_friendly_standard_error", "safety_lo95", "safety_hi95",
      "throughput_3p7s", "hardware_name", "latency_mean", "cost_per_1000_replies",
      "submission_type", "language_model", "revision", "versions", "model_architecture",
      "model_size", "model_num_parameters", "profile", "best_of", "max_input_tokens",
      "max_output_tokens", "developer_uid", "timestamp"};
  // clang-format on
  return columns;
}

}  // namespace paddock::arena
