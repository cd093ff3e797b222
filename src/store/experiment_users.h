#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stats/ab_test.h"
#include "store/experiments.h"

// Who has taken part in an experiment, what they did, and how that added up over time.
namespace paddock::store {

// How the user's arm has served the user. The last three are failures, and the first of them stays.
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

// Does nothing after a failure, or once the experiment has ended.
void update_service(Sql& sql, std::string_view experiment_id, std::string_view user_id,
                    Service service);

// Gives the user and the user's events random ids in every experiment, which leaves the results as
// they are. Call it in a transaction. Returns the number of experiments that had the user.
int64_t forget_experiment_user(Sql& sql, std::string_view user_id);

// Those that ended before `cutoff` and may still have users' own ids.
std::vector<std::string> experiments_to_anonymize(Sql& sql, Time cutoff);

// Forgets up to `most` more of one experiment's users. Call it in a transaction.
void anonymize_some_users(Sql& sql, std::string_view experiment_id, int most);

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

// The users of one arm.
struct ArmUsers {
  int64_t assigned = 0;

  // Of those, by their Service.
  int64_t waiting = 0;
  int64_t errors = 0;
  int64_t blank = 0;
  int64_t slow = 0;

  void add(Service service, int64_t count = 1);
  int64_t failed() const { return errors + blank + slow; }
  int64_t answered() const { return assigned - waiting - failed(); }
  bool operator==(const ArmUsers&) const = default;
};

// Over the answered users of one arm who have events of one name.
struct EventTotals {
  stats::Sample means;
  stats::Sample sums;
  int64_t positive = 0;  // users with a value above 0
};

// From the least of some values to the greatest. It always takes in 0.
struct ValueRange {
  double min = 0;
  double max = 0;

  void include(double value);
};

// The events of one name.
struct MetricTotals {
  std::vector<EventTotals> arms;

  // Of all users in all arms, whether answered or not.
  ValueRange means;
  ValueRange sums;
};

struct ExperimentTotals {
  std::vector<ArmUsers> users;  // for each arm
  std::map<std::string, MetricTotals> events;
};
ExperimentTotals add_up_events(Sql& sql, const Experiment& experiment);

// One metric in one arm.
struct ArmTally {
  ArmUsers users;
  stats::Sample values;  // of the answered users
  double worst = 0;      // the value of a failed user, which is the same in every arm

  bool operator==(const ArmTally&) const = default;
};

// The experiment's own metric at one moment.
struct Look {
  Time time;
  std::vector<ArmTally> arms;
};

void add_look(Sql& sql, std::string_view experiment_id, const Look& look);

// The last `most`, oldest first.
std::vector<Look> last_looks(Sql& sql, const Experiment& experiment, int most);

}  // namespace paddock::store
