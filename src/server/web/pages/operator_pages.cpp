#include "base/json/json_path.h"
#include "domain/submission/progress_text.h"
#include "server/web/listing.h"
#include "server/web/models.h"
#include "server/web/pages/pages.h"

namespace paddock::web {

Json system_page(const Visit& visit) {
  const Listing listing(visit, {.path = "/ui/system", .columns = {{"position", "position"}}});
  std::vector<Json> jobs = listing.select(visit.ask(platform::list_jobs).at("jobs"));
  for (Json& job : jobs) job["doing"] = submission::describe_progress(job.at("progress"));
  return {
      {"workers", visit.ask(platform::list_workers).at("workers")},
      {"jobs", listing.page_of(jobs)},
      {"listing", listing.describe(jobs.size())},
      {"champion", visit.ask(platform::show_champion)},
      {"aliases", visit.ask(platform::list_aliases)},
      {"models", visit.may(access::Action::Administer) ? serving_choices(visit) : Json::array()}};
}

Json keys_page(const Visit& visit) {
  const Listing listing(
      visit, {.path = "/ui/keys",
              .columns = {{"created", "created_at", true}, {"owner", "owner"}, {"role", "role"}},
              .searched = {"key_id", "owner", "role", "label"}});
  const std::vector<Json> keys = listing.select(visit.ask(platform::list_keys));
  return {{"rows", listing.page_of(keys)},
          {"listing", listing.describe(keys.size())},
          {"own_key", visit.viewer->key_id}};
}

Json voters_page(const Visit& visit) {
  const Listing listing(visit, {.path = "/ui/voters", .columns = {{"votes", "votes", true}}});
  const std::vector<Json> voters =
      listing.select(visit.ask(platform::list_voters, platform::kDefaultVotersListed).at("voters"));
  return {{"rows", listing.page_of(voters)}, {"listing", listing.describe(voters.size())}};
}

}  // namespace paddock::web
