#include "server/arena/ratings/card_fields.h"

#include <array>
#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "domain/submission/card.h"

namespace paddock::arena {
namespace {

constexpr auto kPublicFields = std::to_array<const char*>({"submission_id",
                                                           "submission_type",
                                                           "status",
                                                           "developer_uid",
                                                           "is_internal_developer",
                                                           "timestamp",
                                                           "us_pacific_date",
                                                           "model_name",
                                                           "display_name",
                                                           "language_model",
                                                           "model_group",
                                                           "ranking_group",
                                                           "ineligible_reason",
                                                           "revision",
                                                           "profile",
                                                           "model_architecture",
                                                           "model_num_parameters",
                                                           "model_size",
                                                           "best_of",
                                                           "max_input_tokens",
                                                           "max_output_tokens",
                                                           "family_friendly_score",
                                                           "family_friendly_standard_error",
                                                           "throughput_3p7s",
                                                           "gpu_counts"});

// The figures for which a card gives a reason when they are missing.
constexpr auto kRatingFigures =
    std::to_array<const char*>({"win_ratio", "celo_rating", "rating_lo95", "rating_hi95"});

// Throughputs compare only where this is the same.
Json hardware_name(const submission::Record& record) {
  const auto& hardware = record.outcome.hardware;
  if (!hardware || record.spec.kind != submission::Kind::Basic) return nullptr;
  if (hardware->gpus > 0) return fmt::format("{} x {}", hardware->gpus, hardware->gpu);
  return fmt::format("{} x {}", hardware->threads, hardware->cpu);
}

// Figures from deeper in the card, each under a name of its own.
Json lifted_fields(const submission::Outcome& outcome) {
  const auto& safety = outcome.safety;
  const auto& profile = outcome.profile;
  const bool has_target = profile && !profile->targets.empty();
  return {{"safety_lo95", safety ? Json(safety->friendly.lower) : Json()},
          {"safety_hi95", safety ? Json(safety->friendly.upper) : Json()},
          {"safety_n", safety ? Json(safety->tally.asked) : Json()},
          {"latency_mean", outcome.stress ? or_null(outcome.stress->mean_latency()) : Json()},
          {"cost_per_1000_replies",
           has_target ? or_null(profile->targets.front().cost_per_1000_replies) : Json()}};
}

Json figures_of(const Snapshot& snapshot, int model) {
  const stats::Rating& rating = snapshot.ratings[model];
  const RatedModel& rated = snapshot.models[model];
  const stats::Estimate points = snapshot.points(model);
  return {{"num_battles", rating.battles},
          {"num_wins", rating.wins},
          {"num_voters", rating.voters},
          {"thumbs_up", rating.wins},
          {"thumbs_down", rating.battles - rating.wins - rating.ties + rated.counts.both_bad},
          {"win_ratio", (rating.wins + rating.ties / 2.0) / rating.battles},
          {"celo_rating", points.value},
          {"rating_se", points.se},
          {"rating_lo95", points.lo95()},
          {"rating_hi95", points.hi95()},
          {"rank", rated.rank.place},
          {"rank_best", rated.rank.best},
          {"rank_worst", rated.rank.worst},
          {"rating_group", rating.group},
          {"provisional", snapshot.is_provisional(model)},
          {"few_voters", rating.few_voters},
          {"is_anchor", snapshot.anchor == model}};
}

}  // namespace

Json public_fields_of(const submission::Record& record) {
  const Json card = submission::make_card(record);
  const Json& excuses = card.at("not_measured");
  Json fields{{"not_measured", Json::object()}};
  for (const char* name : kPublicFields) {
    fields[name] = card.at(name);
    if (excuses.contains(name)) fields["not_measured"][name] = excuses[name];
  }
  fields.update(lifted_fields(record.outcome));
  fields["model_repo"] = card.at("language_model");  // the card's own may be a folder's path
  fields["hardware_name"] = hardware_name(record);
  return fields;
}

void add_rating_fields(Json& card, const submission::Record& record, const Snapshot& snapshot,
                       const std::optional<std::string>& broken_rule,
                       const EligibilityRules& rules) {
  if (const std::optional<int> model = snapshot.number_of(record.id)) {
    card.update(figures_of(snapshot, *model));
    for (const char* name : kRatingFigures) card["not_measured"].erase(name);
  } else {
    card.update(submission::unrated_fields());
    for (const char* name : kRatingFigures) {
      card["not_measured"][name] = broken_rule ? "it is not eligible" : "no battles yet";
    }
  }

  Json& reason = card["ineligible_reason"];
  if (reason.is_null() && broken_rule) reason = *broken_rule;
  const bool is_over = !may_serve(record.status) && record.status != submission::Status::Pending;
  if (reason.is_null() && is_over && card["num_battles"] < rules.min_battles.value_or(0)) {
    reason = fmt::format("num_battles<{}", *rules.min_battles);
  }
}

}  // namespace paddock::arena
