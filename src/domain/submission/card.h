#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "domain/submission/record.h"

namespace paddock::submission {

// The submission as users see it, without `logs`. docs/submissions.md lists the fields.
Json make_card(const Record& record);

// The results on such a card, for those who get it from the API.
std::optional<StressResult> stress_on(const Json& card);
std::optional<SafetyResult> safety_on(const Json& card);
std::optional<ProfileResult> profile_on(const Json& card);

// The arena's fields as they are before any vote, which is how make_card leaves them.
Json unrated_fields();

// The fields of a card that are not a submitter's to give.
std::vector<std::string> result_fields();

Json to_json(std::span<const LogLine> logs);

// Such as "135M", "1.7B" or "24B".
std::string format_model_size(int64_t parameters);

// The date on the west coast of the United States.
std::string us_pacific_date(Time time);

}  // namespace paddock::submission
