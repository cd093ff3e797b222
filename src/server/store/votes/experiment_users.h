#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/stats/ab_test.h"
#include "server/store/votes/experiments.h"

// Who has taken part in an experiment, what they did, and how that added up over time.
namespace paddock::store {

// How an arm served a request. The last three are failures. A user has that of the last request.
enum class Service { Waiting, Answered, Error, Blank, Slow };
inline constexpr auto kServiceNames =
    enum_names<Service>("waiting", "answered", "error", "blank", "slow");

inline bool is_failure(Service service) { return service > Service::Answered; }

// Nothing for a user that the experiment does not have.
std::optional<Service> find_service(Sql& sql, std::string_view experiment_id,
                                    std::string_view user_id);

// Does nothing the second time.
void add_experiment_user(Sql& sql, std::string_view experiment_id, std::string_view user_id,
                         int arm, Service service);

// Counts requests that have ended, of which `service` is how the last did. With none, it only ends
// the wait of a user who has had no answer. Does nothing once the experiment has ended.
void add_requests(Sql& sql, std::string_view experiment_id, std::string_view user_id,
                  Service service, int64_t requests);

// Gives the user and the user's events random ids in every experiment, which leaves the results as
// they are. Call it in a transaction. Returns the number of experiments that had the user.
int64_t forget_experiment_user(Sql& sql, std::string_view user_id);

// Those that ended before `cutoff` and may still have users' own ids.
std::vector<std::string> experiments_to_anonymize(Sql& sql, Time cutoff);

// Forgets up to `max` more of one experiment's users. Call it in a transaction.
void anonymize_some_users(Sql& sql, std::string_view experiment_id, int max);

struct UserEvent {
  std::string id;
  std::string user_id;
  std::string name;
  double value = 1;

  bool operator==(const UserEvent&) const = default;
};

// False, with nothing changed, if the id is taken.
bool insert_event(Sql& sql, std::string_view experiment_id, const UserEvent& event);
std::optional<UserEvent> find_event(Sql& sql, std::string_view experiment_id, std::string_view id);

// How one user has been served.
struct ServiceRecord {
  Service last = Service::Answered;
  int64_t requests = 0;
  int64_t failures = 0;

  // The share of the earlier requests that failed, for a user whose last was answered. The last is
  // left out, or the share would depend on the length of the chat.
  double failed_share() const;
};

// The users of one arm.
struct ArmUsers {
  int64_t assigned = 0;

  // Of those, by their Service.
  int64_t waiting = 0;
  int64_t errors = 0;
  int64_t blank = 0;
  int64_t slow = 0;

  int64_t requests = 0;
  int64_t failed_requests = 0;
  stats::Sample failure_rates;  // failures per request, of each user who is not waiting

  void add(const ServiceRecord& each, int64_t users = 1);
  int64_t failed() const { return errors + blank + slow; }
  int64_t answered() const { return assigned - waiting - failed(); }
  bool operator==(const ArmUsers&) const = default;
};

// Over some users who have events of one name.
struct EventTotals {
  stats::Sample means;
  stats::Sample sums;
  int64_t positive = 0;  // users with a value above 0
};

// The events of one name in one arm.
struct ArmEvents {
  std::map<double, EventTotals> answered;  // by the users' failed share
  int64_t failed_users = 0;                // who have such events
};

// From the least of some values to the greatest. It always takes in 0.
struct ValueRange {
  double min = 0;
  double max = 0;

  void include(double value);
};

// The events of one name.
struct MetricTotals {
  std::vector<ArmEvents> arms;

  // Of all users in all arms, whether answered or not.
  ValueRange means;
  ValueRange sums;
};

struct ArmTotals {
  ArmUsers users;
  std::map<double, int64_t> answered;  // by their failed share

  void add(const ServiceRecord& each, int64_t count = 1);
};

struct ExperimentTotals {
  std::vector<ArmTotals> arms;
  std::map<std::string, MetricTotals> events;
};
ExperimentTotals add_up_events(Sql& sql, const Experiment& experiment);

// One metric in one arm.
struct ArmTally {
  ArmUsers users;
  stats::Sample values;  // of the answered users, each moved toward `worst` by the failed share
  double worst = 0;      // the value of a failed user, which is the same in every arm
  int64_t counted_failures = 0;  // how many of the failed users have that value

  bool operator==(const ArmTally&) const = default;
};

// The experiment's own metric at one moment.
struct Look {
  Time time;
  std::vector<ArmTally> arms;
};

void add_look(Sql& sql, std::string_view experiment_id, const Look& look);

// The last `max`, oldest first.
std::vector<Look> last_looks(Sql& sql, const Experiment& experiment, int max);

}  // namespace paddock::store
