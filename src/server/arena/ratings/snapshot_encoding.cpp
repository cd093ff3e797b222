#include <cmath>
#include <nlohmann/json.hpp>

#include "base/json/json.h"
#include "server/arena/ratings/snapshot.h"

namespace paddock::arena {
namespace {

// Errors are most of a snapshot, and whole numbers are shorter and quicker to read.
constexpr double kStepsPerPoint = 1000;

Json encode_model(const RatedModel& model, const stats::Rating& rating) {
  return {{"id", model.id},
          {"rank", {model.rank.place, model.rank.best, model.rank.worst}},
          {"both_bad", model.counts.both_bad},
          {"forfeits", model.counts.forfeits},
          {"stand_ins", model.counts.stand_ins},
          {"forfeits_lost", model.counts.forfeits_lost},
          {"rating", rating.points.value},
          {"se", rating.points.se},
          {"group", rating.group},
          {"battles", rating.battles},
          {"wins", rating.wins},
          {"ties", rating.ties},
          {"voters", rating.voters},
          {"few_voters", rating.few_voters}};
}

RatedModel decode_model(const Json& json) {
  const Json& rank = json.at("rank");
  return {json.at("id"),
          {rank.at(0), rank.at(1), rank.at(2)},
          {json.at("both_bad"), json.value("forfeits", int64_t{0}),
           json.value("stand_ins", int64_t{0}), json.value("forfeits_lost", int64_t{0})}};
}

stats::Rating decode_rating(const Json& json) {
  return {.points = {json.at("rating"), json.at("se")},
          .group = json.at("group"),
          .battles = json.at("battles"),
          .wins = json.at("wins"),
          .ties = json.at("ties"),
          .voters = json.at("voters"),
          .few_voters = json.at("few_voters")};
}

Json encode_featured(const Snapshot& snapshot, int model) {
  Json errors = Json::array();
  for (int other = 0; other < snapshot.ratings.size(); ++other) {
    const stats::Estimate lead = snapshot.ratings.lead(model, other).value_or(stats::Estimate());
    errors.push_back(std::llround(lead.se * kStepsPerPoint));
  }
  Json met = Json::array();
  for (const auto& [opponent, record] : snapshot.featured.at(model)) {
    met.push_back({opponent, record.wins, record.losses, record.ties});
  }
  return {{"model", model}, {"lead_errors", std::move(errors)}, {"met", std::move(met)}};
}

std::vector<float> decode_lead_errors(const Json& featured,
                                      std::span<const stats::Rating> ratings) {
  const size_t count = ratings.size();
  std::vector<float> errors(count * count);
  // However two ratings are correlated, the error of their difference is no more than this.
  for (size_t model = 0; model < count; ++model) {
    for (size_t other = 0; other < count; ++other) {
      errors[model * count + other] = ratings[model].points.se + ratings[other].points.se;
    }
  }
  for (const Json& entry : featured) {
    const size_t model = entry.at("model");
    for (size_t other = 0; const Json& steps : entry.at("lead_errors")) {
      errors.at(model * count + other) = errors.at(other * count + model) =
          steps.get<double>() / kStepsPerPoint;
      ++other;
    }
  }
  return errors;
}

}  // namespace

std::string encode_snapshot(const Snapshot& snapshot) {
  Json json{{"fitted", snapshot.fitted.value().time_since_epoch().count()},
            {"last_vote", snapshot.last_vote},
            {"basis", snapshot.basis},
            {"voided", snapshot.voided},
            {"lasting_anchor", snapshot.lasting_anchor},
            {"votes", snapshot.votes},
            {"voters", snapshot.voters},
            {"judges", snapshot.judges},
            {"anchor_shift", snapshot.anchor_shift},
            {"models", Json::array()},
            {"featured", Json::array()}};
  if (snapshot.anchor) json["anchor"] = *snapshot.anchor;
  if (const auto& effect = snapshot.ratings.length_effect()) {
    json["length_effect"] = {effect->value, effect->se};
  }
  for (int model = 0; model < snapshot.ratings.size(); ++model) {
    json["models"].push_back(encode_model(snapshot.models[model], snapshot.ratings[model]));
    if (snapshot.featured.contains(model)) {
      json["featured"].push_back(encode_featured(snapshot, model));
    }
  }
  return dump_json(json);
}

Snapshot decode_snapshot(std::string_view text) {
  const Json json = Json::parse(text);
  Snapshot snapshot{.fitted = Time(std::chrono::milliseconds(json.at("fitted").get<int64_t>())),
                    .last_vote = json.at("last_vote"),
                    .basis = json.at("basis"),
                    .voided = json.value("voided", ""),
                    .votes = json.at("votes"),
                    .voters = json.at("voters"),
                    .judges = json.at("judges"),
                    .lasting_anchor = json.value("lasting_anchor", ""),
                    .anchor_shift = json.at("anchor_shift")};
  if (json.contains("anchor")) snapshot.anchor = json["anchor"].get<int>();
  for (const Json& entry : json.at("featured")) {
    auto& records = snapshot.featured[entry.at("model").get<int>()];
    for (const Json& met : entry.at("met")) {
      records[met.at(0).get<int>()] = {met.at(1), met.at(2), met.at(3)};
    }
  }

  std::vector<stats::Rating> ratings;
  for (const Json& model : json.at("models")) {
    snapshot.models.push_back(decode_model(model));
    ratings.push_back(decode_rating(model));
  }
  std::optional<stats::Estimate> length_effect;
  if (const auto effect = json.find("length_effect"); effect != json.end()) {
    length_effect = stats::Estimate{effect->at(0), effect->at(1)};
  }
  std::vector<float> errors = decode_lead_errors(json.at("featured"), ratings);
  snapshot.ratings = {std::move(ratings), std::move(errors), length_effect};
  return snapshot;
}

}  // namespace paddock::arena
