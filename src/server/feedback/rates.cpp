#include "server/feedback/rates.h"

#include <nlohmann/json.hpp>

#include "server/store/feedback/tallies.h"

namespace paddock::feedback {

void add_feedback_fields(Json& card, store::Sql& sql, std::string_view submission_id) {
  const store::RateSums all = store::find_rate_sums(sql, submission_id);
  if (all[static_cast<size_t>(store::Rate::Retried)].trials == 0) {
    card["feedback"] = nullptr;
    card["not_measured"]["feedback"] =
        "none of its replies to an app is kept; send \"store\": true";
    return;
  }
  Json rates;
  for (size_t rate = 0; rate < all.size(); ++rate) {
    const std::string name(store::kRateNames.names[rate]);
    const auto share = stats::clustered_share(all[rate]);
    if (!share) {
      rates[name] = nullptr;
      card["not_measured"]["feedback." + name] = "no reply has had a thumb";
      continue;
    }
    rates[name] = {{"value", share->value},
                   {"lo95", share->lo95},
                   {"hi95", share->hi95},
                   {"n", all[rate].trials},
                   {"users", all[rate].clusters}};
  }
  card["feedback"] = std::move(rates);
}

}  // namespace paddock::feedback
