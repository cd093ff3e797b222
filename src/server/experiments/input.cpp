#include "server/experiments/input.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <numeric>

#include "base/json/field_reader.h"
#include "domain/submission/id.h"
#include "server/experiments/analysis.h"
#include "server/lifecycle/aliases.h"

namespace paddock::experiments {
namespace {

constexpr size_t kMaxArms = 10;
constexpr size_t kMaxName = 64;
constexpr size_t kMaxId = 256;
constexpr double kMinShare = 0.01;
constexpr double kMaxDays = 3650;

// Within these, the squares of values and of their sums neither overflow nor underflow.
constexpr double kMaxValue = 1e15;
constexpr double kMinValue = 1e-15;

std::string require_text(FieldReader& fields, std::string_view name, size_t max_bytes) {
  std::string text;
  if (fields.require(name, text) &&
      (text.empty() || text.size() > max_bytes || text.contains('\0'))) {
    fields.complain(name, fmt::format("must have 1 to {} bytes, and no NUL", max_bytes));
  }
  return text;
}

template <typename Enum, size_t Count>
void read_choice(FieldReader& fields, std::string_view name, const EnumNames<Enum, Count>& choices,
                 Enum& value) {
  std::string text;
  if (!fields.read(name, text)) return;
  const std::optional<Enum> chosen = choices.parse(text);
  if (!chosen) fields.complain(name, fmt::format("must be {}", fmt::join(choices.names, " or ")));
  value = chosen.value_or(value);
}

std::vector<double> read_shares(FieldReader& fields, size_t arms) {
  std::vector<double> shares(arms, 1);
  if (const Json* weights = fields.find("weights")) {
    const auto is_weight = [](const Json& weight) { return weight.is_number() && weight > 0; };
    if (weights->is_array() && weights->size() == arms &&
        std::ranges::all_of(*weights, is_weight)) {
      weights->get_to(shares);
    } else {
      fields.complain("weights", "must be a number above 0 for each arm");
    }
  }
  const double sum = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share /= sum;
  if (arms > 0 && arms <= kMaxArms && std::ranges::min(shares) < kMinShare) {
    fields.complain("weights", "must give each arm at least 1% of the users");
  }
  return shares;
}

std::vector<store::Arm> read_arms(FieldReader& fields) {
  std::vector<std::string> ids;
  if (fields.require("arms", ids) && (ids.size() < 2 || ids.size() > kMaxArms)) {
    fields.complain("arms",
                    fmt::format("must name 2 to {} submissions, the control first", kMaxArms));
  }
  const std::vector<double> shares = read_shares(fields, ids.size());
  std::vector<store::Arm> arms;
  arms.reserve(ids.size());
  for (size_t arm = 0; arm < ids.size(); ++arm) arms.push_back({ids[arm], shares[arm]});
  return arms;
}

}  // namespace

store::Experiment read_experiment(const Json& body) {
  Problems problems;
  FieldReader fields(body, problems);
  store::Experiment experiment;
  experiment.name = require_text(fields, "name", kMaxName);
  experiment.id = lifecycle::is_model_name(experiment.name) ? experiment.name
                                                            : submission::slug_of(experiment.name);
  experiment.arms = read_arms(fields);
  experiment.metric = usual_metric(require_text(fields, "metric", kMaxName));
  read_choice(fields, "aggregate", store::kAggregateNames, experiment.metric.aggregate);
  read_choice(fields, "goal", store::kGoalNames, experiment.metric.goal);
  fields.read("stop_on_verdict", experiment.stop_on_verdict);
  if (fields.read("max_users", experiment.max_users) && *experiment.max_users < 1) {
    fields.complain("max_users", "must be at least 1");
  }
  if (fields.read("max_days", experiment.max_days) &&
      (experiment.max_days <= 0 || experiment.max_days > kMaxDays)) {
    fields.complain("max_days", fmt::format("must be above 0 and at most {}", kMaxDays));
  }
  if (double seconds = 0; fields.read("max_wait_seconds", seconds)) {
    if (seconds <= 0) fields.complain("max_wait_seconds", "must be above 0");
    experiment.max_wait = Seconds(seconds);
  }
  fields.refuse_unknown();
  problems.raise("experiment");
  return experiment;
}

UserReport read_user_report(const Json& body) {
  constexpr int64_t kMaxReportedRequests = 1'000'000;
  Problems problems;
  FieldReader fields(body, problems);
  UserReport report;
  fields.require("user_id", report.user_id);
  if (std::string name; fields.read("failure", name)) {
    report.service = store::kServiceNames.parse(name).value_or(report.service);
    if (!is_failure(report.service)) fields.complain("failure", "must be error, blank or slow");
  }
  if (fields.read("answered", report.requests) &&
      (report.requests < 0 || report.requests > kMaxReportedRequests)) {
    fields.complain("answered", fmt::format("must be from 0 to {}", kMaxReportedRequests));
  } else if (is_failure(report.service)) {
    ++report.requests;
  }
  fields.refuse_unknown();
  problems.raise("user");
  return report;
}

store::UserEvent read_user_event(const Json& body) {
  Problems problems;
  FieldReader fields(body, problems);
  store::UserEvent event{.id = require_text(fields, "event_id", kMaxId),
                         .user_id = require_text(fields, "user_id", kMaxId),
                         .name = require_text(fields, "name", kMaxName)};
  if (const Json* value = fields.find("value"); value != nullptr && value->is_boolean()) {
    event.value = *value == true ? 1 : 0;
  } else if (fields.read("value", event.value) && std::abs(event.value) > kMaxValue) {
    fields.complain("value", fmt::format("must be within {:g} of 0", kMaxValue));
  }
  if (std::abs(event.value) < kMinValue) event.value = 0;
  fields.refuse_unknown();
  problems.raise("event");
  return event;
}

}  // namespace paddock::experiments
