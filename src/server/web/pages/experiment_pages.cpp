#include <algorithm>

#include "base/json/json_path.h"
#include "domain/facts/facts.h"
#include "domain/facts/format.h"
#include "server/web/chart.h"
#include "server/web/listing.h"
#include "server/web/models.h"
#include "server/web/pages/pages.h"

namespace paddock::web {
namespace {

// Of one arm against the control.
Json effect_chart(const Json& experiment, size_t arm) {
  Series effects{"Effect"};
  for (const Json& look : experiment.at("history")) {
    const Json& effect = json_at(look.at("arms").at(arm), "effect");
    if (effect.is_null()) continue;
    effects.points.push_back(
        {.x = seconds_of(text_at(look, "time")),
         .y = effect.at("difference"),
         .low = number_at(effect, "lo95"),
         .high = number_at(effect, "hi95"),
         .hint = facts::with(effect, "difference", facts::format_figure, "{} with ") +
                 facts::format_counted(look.at("users"), "user")});
  }
  return draw(
      {.description = "The difference from the control over time, with its 95% interval",
       .x = {"Time (UTC)", Scale::Unit::Time},
       .y = {fmt::format("Difference in {}, with its 95% interval", text_at(experiment, "metric"))},
       .series = {effects},
       .rule = Rule{0, "no effect"}});
}

}  // namespace

Json experiments_page(const Visit& visit) {
  const Listing listing(visit,
                        {.path = "/ui/experiments", .columns = {{"created", "created_at", true}}});
  const std::vector<Json> experiments = listing.select(visit.ask(platform::list_experiments));
  return {
      {"rows", listing.page_of(experiments)},
      {"listing", listing.describe(experiments.size())},
      {"models", visit.may(access::Action::Administer) ? serving_choices(visit) : Json::array()}};
}

Json experiment_page(const Visit& visit) {
  const Json experiment = visit.ask(platform::show_experiment, visit.id);
  const Json& arms = experiment.at("arms");
  Json effects = Json::array();
  for (size_t arm = 1; arm < arms.size(); ++arm) {
    effects.push_back({{"label", arms[arm].at("label")}, {"chart", effect_chart(experiment, arm)}});
  }
  return {{"experiment", experiment}, {"effects", effects}};
}

}  // namespace paddock::web
