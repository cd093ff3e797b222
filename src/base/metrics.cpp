#include "base/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace paddock {
namespace {

// Registering a name again gives the family that it already has.
template <typename Builder>
auto& family(Builder builder, const Metrics::Name& metric, prometheus::Registry& registry) {
  return builder.Name(std::string(metric.name)).Help(std::string(metric.help)).Register(registry);
}

}  // namespace

struct Metrics::State {
  prometheus::Registry registry;
  prometheus::Histogram::BucketBoundaries seconds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                                  0.1,   0.25,   0.5,   1,    2.5,   5,
                                                  10,    30,     60,    300,  900,   3600};
};

Metrics::Metrics() : state_(std::make_unique<State>()) {}
Metrics::~Metrics() = default;

void Metrics::count(const Name& counter, double amount, const Labels& labels) {
  family(prometheus::BuildCounter(), counter, state_->registry).Add(labels).Increment(amount);
}

void Metrics::set(const Name& gauge, double value, const Labels& labels) {
  family(prometheus::BuildGauge(), gauge, state_->registry).Add(labels).Set(value);
}

void Metrics::observe_seconds(const Name& histogram, double seconds, const Labels& labels) {
  family(prometheus::BuildHistogram(), histogram, state_->registry)
      .Add(labels, state_->seconds)
      .Observe(seconds);
}

std::string Metrics::render() const {
  return prometheus::TextSerializer().Serialize(state_->registry.Collect());
}

}  // namespace paddock
