#include "server/web/models.h"

#include <algorithm>

#include "base/json/json_path.h"
#include "base/strings.h"
#include "domain/submission/status.h"

namespace paddock::web {

std::vector<Json> list_cards(const Visit& visit) {
  std::vector<Json> cards;
  Json listing = visit.ask(platform::list_cards);
  for (Json& card : listing) cards.push_back(std::move(card));
  std::ranges::stable_sort(cards, std::greater(),
                           [](const Json& card) { return text_at(card, "timestamp"); });
  return cards;
}

Json choices_of(std::span<const Json> cards) {
  Json choices = Json::array();
  for (const Json& card : cards) {
    const std::string id = text_at(card, "submission_id");
    const std::string name = text_at(card, "display_name");
    choices.push_back(
        {{"id", id}, {"label", name == id ? id : fmt::format("{} ({})", excerpt(name), id)}});
  }
  return choices;
}

Json serving_choices(const Visit& visit) {
  std::vector<Json> cards = list_cards(visit);
  std::erase_if(cards, [](const Json& card) {
    return !may_serve(submission::parse_status(text_at(card, "status")).value());
  });
  return choices_of(cards);
}

}  // namespace paddock::web
