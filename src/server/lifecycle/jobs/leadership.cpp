#include "server/lifecycle/jobs/leadership.h"

#include "base/crypto/hash.h"
#include "base/error.h"
#include "base/log.h"
#include "server/store/operations/leases.h"

namespace paddock::lifecycle {
namespace {

constexpr std::string_view kName = "leader";
constexpr Seconds kRound{0.25};
constexpr Seconds kRenewAfter = Leadership::kLease / 4;

// The rest of the lease allows for servers' clocks that differ.
constexpr Seconds kTrustedFor = Leadership::kLease * 3 / 4;

}  // namespace

Leadership::Leadership(store::Database& database, const Clock& clock, Candidacy candidacy)
    : database_(database),
      clock_(clock),
      holder_(random_hex(8)),
      wanted_by_(candidacy == Candidacy::Standing ? 1 : 0) {
  try {
    campaign();
  } catch (const Error& error) {
    log::debug("starting without the lead: {}",
               error.what());  // on a full disk, it can still serve
  }
  campaigning_.emplace("choosing a leader", kRound, [this] { campaign(); });
}

Leadership::~Leadership() {
  campaigning_.reset();
  want(-wanted_by_);
}

bool Leadership::is_leader() const { return clock_.now() < after(renewed_, kTrustedFor); }

bool Leadership::lead(const std::function<void()>& work) {
  want(+1);
  const std::shared_ptr<void> until_return(nullptr, [this](void*) { want(-1); });
  campaign();
  if (!is_leader()) return false;
  work();
  return true;
}

void Leadership::campaign() {
  const std::scoped_lock lock(mutex_);
  const Time now = clock_.now();
  if (wanted_by_ == 0 || now < after(renewed_, kRenewAfter)) return;
  const bool led = renewed_.load() != Time();
  const bool leads = store::take_lease(database_, kName, holder_, now, after(now, kLease));
  renewed_ = leads ? now : Time();
  if (leads != led) log::debug("this server {}", leads ? "leads" : "no longer leads");
}

void Leadership::want(int change) {
  const std::scoped_lock lock(mutex_);
  wanted_by_ += change;
  if (wanted_by_ > 0 || renewed_.exchange(Time()) == Time()) return;
  try {
    store::release_lease(database_, kName, holder_);
  } catch (const std::exception& error) {
    log::warning("the next leader must wait for this one's lease to end: {}", error.what());
  }
}

}  // namespace paddock::lifecycle
