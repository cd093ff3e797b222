#include "domain/submission/status.h"
#include "server/web/listing.h"
#include "server/web/models.h"
#include "server/web/pages/pages.h"

namespace paddock::web {

Json models_page(const Visit& visit) {
  const Listing listing(
      visit, {.path = "/ui/models",
              .columns = {{"submitted", "timestamp", true},
                          {"name", "display_name"},
                          {"status", "status"},
                          {"size", "model_num_parameters", true},
                          {"owner", "developer_uid"}},
              .searched = {"submission_id", "display_name", "language_model", "developer_uid"},
              .filters = {"status"}});
  std::vector<Json> cards = list_cards(visit);
  Json page{{"is_empty", cards.empty()}};
  for (const submission::Status status : submission::kStatuses)
    page["statuses"].push_back(to_string(status));
  const std::vector<Json> selected = listing.select(std::move(cards));
  page["rows"] = listing.page_of(selected);
  page["listing"] = listing.describe(selected.size());
  return page;
}

}  // namespace paddock::web
