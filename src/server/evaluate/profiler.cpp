#include "server/evaluate/profiler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace paddock::evaluate {
namespace {

constexpr Seconds kTick{0.25};
constexpr int kTimeoutInBudgets = 10;

// What a level measures, unless it is told a number of samples.
constexpr int kMinWaves = 2;
constexpr int kEnoughRequests = 200;
constexpr double kShareOfBudget = 1.0 / 20;
constexpr double kShareOfBudgetNearTarget = 1.0 / 5;
constexpr double kNearness = 0.25;

// An unfair server might never get to a measured request while newer ones keep coming.
constexpr int kMaxTrailingWaves = 4;

void add(protocol::Usage& total, const protocol::Usage& more) {
  total.prompt_tokens += more.prompt_tokens;
  total.cached_tokens += more.cached_tokens;
  total.completion_tokens += more.completion_tokens;
}

// One level. Only requests that met the full load from start to end are measured: each client's
// first is left out, and clients go on sending until the last measured one is answered.
class Level {
 public:
  Level(Load& load, const ProfileOptions& options, int clients)
      : load_(load), options_(options), clients_(clients), is_measured_(clients) {
    for (int client = 0; client < clients; ++client) load_.send(client);
  }
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level() { load_.hang_up(); }

  bool is_over() const { return is_full_ && answered() == sent_; }
  int answered() const { return static_cast<int>(latencies_.size()); }
  stats::LoadLevel summary() const { return stats::summarize_level(clients_, latencies_); }
  const protocol::Usage& usage() const { return usage_; }

  void take(const Load::Ending& ending) {
    if (is_measured_[ending.client]) {
      latencies_.push_back(ending.latency.count());
      add(usage_, ending.usage);
    }
    if (sent_ == 0) began_ = load_.now();
    is_full_ = is_full_ || has_enough();
    is_measured_[ending.client] = !is_full_;
    ++(is_full_ ? trailing_ : sent_);
    if (!is_over() && trailing_ <= kMaxTrailingWaves * clients_) load_.send(ending.client);
  }

 private:
  bool has_enough() const {
    if (options_.samples) return sent_ >= *options_.samples;
    if (sent_ < kMinWaves * clients_) return false;
    const double share = is_near_a_target() ? kShareOfBudgetNearTarget : kShareOfBudget;
    return sent_ >= kEnoughRequests || load_.now() - began_ >= options_.budget * share;
  }

  bool is_near_a_target() const {
    const double mean = std::reduce(latencies_.begin(), latencies_.end()) / answered();
    return std::ranges::any_of(
        options_.targets, [&](double target) { return std::abs(mean / target - 1) < kNearness; });
  }

  Load& load_;
  const ProfileOptions& options_;
  const int clients_;
  std::vector<bool> is_measured_;  // the request that each client has in flight
  std::vector<double> latencies_;
  protocol::Usage usage_;
  Seconds began_{0};
  int sent_ = 0;      // to be measured
  int trailing_ = 0;  // sent after those, to keep up the load
  bool is_full_ = false;
};

class Profiler {
 public:
  using OnProgress = std::function<void(const ProfileProgress&)>;

  Profiler(Load& load, const ProfileOptions& options, const OnProgress& on_progress)
      : load_(load),
        options_(options),
        on_progress_(on_progress),
        began_(load.now()),
        max_clients_(options.max_batch) {}

  Profile run() {
    options_.levels.empty() ? climb() : follow_levels();
    if (options_.levels.empty() || options_.cutoff) {
      for (const double target : options_.targets) close_in(target);
    }
    profile_.took = elapsed();
    return std::move(profile_);
  }

 private:
  enum class Result { Measured, Refused, Failed };

  void climb() {
    const double target = options_.cutoff.value_or(std::ranges::max(options_.targets));
    if (measure(1) != Result::Measured) return;
    while (heaviest().mean <= target && heaviest().clients < max_clients_) {
      const int clients = std::min(stats::heavier_load(profile_.curve, target), max_clients_);
      const Result result = measure(clients);
      if (result == Result::Failed) return;
      if (result == Result::Refused) max_clients_ = std::midpoint(heaviest().clients, clients);
    }
    if (heaviest().mean > target) profile_.cut_short.clear();
  }

  void follow_levels() {
    for (const int clients : options_.levels) {
      if (measure(clients) != Result::Measured) return;
      if (options_.cutoff && heaviest().mean > *options_.cutoff) return;
    }
  }

  // Even past the budget: a line drawn across the knee of a curve can be a quarter off.
  void close_in(double target) {
    while (const std::optional<int> clients = stats::closer_load(profile_.curve, target)) {
      if (measure(*clients) != Result::Measured) return;
    }
  }

  Result measure(int clients) {
    Level level(load_, options_, clients);
    while (!level.is_over()) {
      if (on_progress_) on_progress_({clients, requests_ + level.answered(), elapsed()});
      if (!options_.samples && elapsed() > options_.budget * kTimeoutInBudgets) {
        profile_.cut_short = fmt::format("a batch of {} was given up after {:.0f} s in all",
                                         clients, elapsed().count());
        return Result::Failed;
      }
      const std::optional<Load::Ending> ending = load_.await(kTick);
      if (ending && ending->failure) return note_failure(clients, *ending->failure);
      if (ending) level.take(*ending);
    }
    const auto place =
        std::ranges::upper_bound(profile_.curve, clients, {}, &stats::LoadLevel::clients);
    profile_.curve.insert(place, level.summary());
    requests_ += level.answered();
    add(profile_.usage, level.usage());
    return Result::Measured;
  }

  Result note_failure(int clients, const Error& failure) {
    if (profile_.curve.empty()) throw Error(failure);
    profile_.cut_short = fmt::format("a batch of {} failed: {}", clients, failure.what());
    return failure.kind() == ErrorKind::Busy ? Result::Refused : Result::Failed;
  }

  const stats::LoadLevel& heaviest() const { return profile_.curve.back(); }
  Seconds elapsed() const { return load_.now() - began_; }

  Load& load_;
  const ProfileOptions& options_;
  const OnProgress& on_progress_;
  const Seconds began_;
  int max_clients_;
  int requests_ = 0;
  Profile profile_;
};

}  // namespace

Profile run_profile(Load& load, const ProfileOptions& options,
                    const std::function<void(const ProfileProgress&)>& on_progress) {
  return Profiler(load, options, on_progress).run();
}

}  // namespace paddock::evaluate
