#include "base/error.h"
#include "domain/facts/facts.h"
#include "server/platform/services/boards.h"
#include "server/web/models.h"
#include "server/web/pages/pages.h"

namespace paddock::web {
namespace {

std::vector<facts::Section> sections_of(const Json& card) {
  std::vector<facts::Section> sections = facts::measured_sections(card);
  sections.append_range(facts::setting_sections(card));
  return sections;
}

Json side_by_side(const Json& a, const Json& b, bool differences_only) {
  const std::vector<facts::Section> left = sections_of(a);
  const std::vector<facts::Section> right = sections_of(b);
  Json sections = Json::array();
  for (size_t section = 0; section < left.size(); ++section) {
    Json rows = Json::array();
    for (size_t row = 0; row < left[section].facts.size(); ++row) {
      const facts::Fact& first = left[section].facts[row];
      const facts::Fact& second = right[section].facts[row];
      const bool differs = first.value != second.value;
      if (differences_only ? !differs : !first.applies() && !second.applies()) continue;
      rows.push_back({{"label", first.label},
                      {"facts", {to_json(first), to_json(second)}},
                      {"differs", differs}});
    }
    if (!rows.empty()) sections.push_back({{"title", left[section].title}, {"rows", rows}});
  }
  return sections;
}

// A submission that is pending or has failed is on no board, but its card can still be compared.
Json comparison(const Visit& visit, std::string_view a, std::string_view b,
                arena::Board board) try {
  return visit.ask(platform::compare_ratings, board, a, b);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::Invalid) throw;
  return {{"preference", nullptr}, {"not_measured", {{"preference", error.what()}}}};
}

}  // namespace

Json compare_page(const Visit& visit) {
  const std::string a = visit.query("a");
  const std::string b = visit.query("b");
  const bool differences_only = visit.query("differences") == "true";
  Json page{{"choices", choices_of(list_cards(visit))},
            {"given", {{"a", a}, {"b", b}, {"differences", differences_only}}},
            {"cards", nullptr}};
  if (a.empty() || b.empty() || a == b) return page;

  page["cards"] = {visit.ask(platform::show_card, a), visit.ask(platform::show_card, b)};
  page["sections"] = side_by_side(page["cards"][0], page["cards"][1], differences_only);
  for (const arena::Board board : {arena::Board::People, arena::Board::Auto}) {
    page["comparisons"][arena::kBoardNames.of(board)] = comparison(visit, a, b, board);
  }
  return page;
}

}  // namespace paddock::web
