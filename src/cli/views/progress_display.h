#pragma once

#include <chrono>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "base/duration_text.h"
#include "cli/console.h"

namespace paddock::cli {

// Shows a run of stages, one at a time. A terminal gets a live bar that becomes one line when its
// stage ends; a file or a pipe gets a few plain lines for each stage. Use it from one thread at a
// time, and as often as you like: it draws only when there is something new to see.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(Output& output) : output_(output) {}
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  // A stage still open when an exception passes is shown as failed, else as done.
  ~ProgressDisplay();

  // A new name finishes the stage before it. `fraction` is from 0 to 1, or empty where nobody knows
  // how long the stage is. `detail` is such as "120 MB of 269 MB".
  void update(std::string_view stage, std::optional<double> fraction, std::string_view detail = "");

  enum class Outcome { Done, Skipped, Failed, Left };  // one that is left gets no line

  // Ends the open stage, if any. `seconds` replaces the time that the display itself measured.
  void finish(Outcome outcome = Outcome::Done, std::string_view summary = "",
              std::optional<double> seconds = std::nullopt);

  // Takes the live bar off the screen, so that a line can be printed. The next update redraws it.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  void draw_bar(std::optional<double> fraction, std::string_view detail);
  void print_milestone(std::optional<double> fraction, std::string_view detail);

  Output& output_;
  std::string stage_;
  Clock::time_point started_;
  Clock::time_point last_shown_;
  int quarters_shown_ = 0;
  bool bar_on_screen_ = false;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

}  // namespace paddock::cli
