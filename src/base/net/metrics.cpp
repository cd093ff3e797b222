#include "base/net/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <mutex>
#include <shared_mutex>

namespace paddock {
namespace {

// Registering a name again gives the family that it already has.
template <typename Builder>
auto& family(Builder builder, const Metrics::Name& metric, prometheus::Registry& registry) {
  return builder.Name(std::string(metric.name)).Help(std::string(metric.help)).Register(registry);
}

Metrics::Labels labels_of(const prometheus::ClientMetric& series) {
  Metrics::Labels labels;
  for (const auto& [name, value] : series.label) labels.emplace(name, value);
  return labels;
}

}  // namespace

struct Metrics::State {
  prometheus::Registry registry;
  prometheus::Histogram::BucketBoundaries seconds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                                  0.1,   0.25,   0.5,   1,    2.5,   5,
                                                  10,    30,     60,    300,  900,   3600};
  std::shared_mutex removal;  // no series may go between being looked up and being updated

  void remove(const prometheus::MetricFamily& collected, const Labels& labels) {
    const Name name{collected.name, collected.help};
    const auto remove_from = [&](auto& series, const auto&... arguments) {
      series.Remove(&series.Add(labels, arguments...));
    };
    const std::scoped_lock lock(removal);
    if (collected.type == prometheus::MetricType::Counter) {
      remove_from(family(prometheus::BuildCounter(), name, registry));
    } else if (collected.type == prometheus::MetricType::Gauge) {
      remove_from(family(prometheus::BuildGauge(), name, registry));
    } else {
      remove_from(family(prometheus::BuildHistogram(), name, registry), seconds);
    }
  }
};

Metrics::Metrics() : state_(std::make_unique<State>()) {}
Metrics::~Metrics() = default;

void Metrics::count(const Name& counter, double amount, const Labels& labels) {
  const std::shared_lock lock(state_->removal);
  family(prometheus::BuildCounter(), counter, state_->registry).Add(labels).Increment(amount);
}

void Metrics::set(const Name& gauge, double value, const Labels& labels) {
  const std::shared_lock lock(state_->removal);
  family(prometheus::BuildGauge(), gauge, state_->registry).Add(labels).Set(value);
}

void Metrics::observe_seconds(const Name& histogram, double seconds, const Labels& labels) {
  const std::shared_lock lock(state_->removal);
  family(prometheus::BuildHistogram(), histogram, state_->registry)
      .Add(labels, state_->seconds)
      .Observe(seconds);
}

std::string Metrics::render(const std::function<bool(const Labels&)>& is_shown) const {
  std::vector<prometheus::MetricFamily> families = state_->registry.Collect();
  for (prometheus::MetricFamily& collected : families) {
    std::erase_if(collected.metric,
                  [&](const auto& series) { return is_shown && !is_shown(labels_of(series)); });
  }
  return prometheus::TextSerializer().Serialize(families);
}

void Metrics::forget(std::string_view label,
                     const std::function<bool(const std::string&)>& is_over) {
  std::map<std::string, bool> answers;
  for (const prometheus::MetricFamily& collected : state_->registry.Collect()) {
    for (const prometheus::ClientMetric& series : collected.metric) {
      const Labels labels = labels_of(series);
      const auto found = labels.find(std::string(label));
      if (found == labels.end()) continue;
      const std::string& value = found->second;
      if (!answers.contains(value)) answers[value] = is_over(value);
      if (answers[value]) state_->remove(collected, labels);
    }
  }
}

}  // namespace paddock
