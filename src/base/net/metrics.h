#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace paddock {

// What GET /metrics shows, for Prometheus. A metric appears when it is first touched. Any thread
// may call any method.
class Metrics {
 public:
  // Keep these as constants. Names follow Prometheus: "paddock_requests_total", "..._seconds".
  struct Name {
    std::string_view name;
    std::string_view help;
  };

  // Values must come from a small set, or be forgotten: never a user's text.
  using Labels = std::map<std::string, std::string>;

  static constexpr std::string_view kContentType = "text/plain; version=0.0.4; charset=utf-8";

  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void count(const Name& counter, double amount = 1, const Labels& labels = {});
  void set(const Name& gauge, double value, const Labels& labels = {});

  // The buckets run from a millisecond to an hour.
  void observe_seconds(const Name& histogram, double seconds, const Labels& labels = {});

  // Only the series that `is_shown`, if it is given.
  std::string render(const std::function<bool(const Labels&)>& is_shown = {}) const;

  // Drops every series that has this label with a value that `is_over`, which is asked once of
  // each.
  void forget(std::string_view label, const std::function<bool(const std::string&)>& is_over);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace paddock
