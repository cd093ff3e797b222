#include "base/json/json_path.h"
#include "server/web/models.h"
#include "server/web/pages/pages.h"
#include "server/web/pages/submit_form.h"

namespace paddock::web {
namespace {

// Were they left out of the form, the resubmission would lack them without anyone's choosing so.
void add_stopped_members(Json& choices, const Visit& visit, const Json& origin) {
  for (const Json& id : json_at(origin, "submissions")) {
    if (std::ranges::any_of(choices, [&](const Json& choice) { return choice.at("id") == id; })) {
      continue;
    }
    const std::string name = id;
    const std::string status = text_at(visit.ask(platform::show_card, name), "status");
    choices.push_back({{"id", name}, {"label", fmt::format("{}, which is {}", name, status)}});
  }
}

}  // namespace

Json submit_page(const Visit& visit) {
  Json page{
      {"submission", Json::object()}, {"origin", nullptr}, {"members", serving_choices(visit)}};
  page.update(submit_form());
  if (const std::string origin = visit.query("from"); !origin.empty()) {
    page["origin"] = visit.ask(platform::show_card, origin);
    page["submission"] = page["origin"].at("submission");
    add_stopped_members(page["members"], visit, page["origin"]);
  }
  return page;
}

}  // namespace paddock::web
