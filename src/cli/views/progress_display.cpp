#include "cli/views/progress_display.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/clock.h"
#include "base/strings.h"

namespace paddock::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kFrame = 80ms;
constexpr int kNameColumns = 9;
constexpr int kBarColumns = 24;

std::string repeat(std::string_view piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece;
  return text;
}

std::string percent(double fraction) { return fmt::format("{:3.0f}%", std::floor(100 * fraction)); }

}  // namespace

ProgressDisplay::~ProgressDisplay() {
  finish(std::uncaught_exceptions() > exceptions_at_start_ ? Outcome::Failed : Outcome::Done);
}

void ProgressDisplay::update(std::string_view stage, std::optional<double> fraction,
                             std::string_view detail) {
  if (stage != stage_) {
    finish();
    stage_ = stage;
    started_ = last_shown_ = Clock::now();
    quarters_shown_ = 0;
  }
  if (fraction) fraction = std::isfinite(*fraction) ? std::clamp(*fraction, 0.0, 1.0) : 0.0;
  if (!output_.is_terminal()) {
    print_milestone(fraction, detail);
  } else if (!bar_on_screen_ || Clock::now() - last_shown_ >= kFrame) {
    draw_bar(fraction, detail);
  }
}

void ProgressDisplay::finish(Outcome outcome, std::string_view summary,
                             std::optional<double> seconds) {
  if (stage_.empty()) return;
  clear();
  const std::string took =
      format_duration(seconds.value_or(Seconds(Clock::now() - started_).count()));
  const auto print = [&](std::string_view mark, Style style, const std::string& verdict) {
    if (output_.is_terminal()) output_.write(mark, style).write(" ");
    output_.write(fmt::format("{:<{}}", stage_, kNameColumns) + verdict);
    output_.line(summary.empty() ? "" : fmt::format("  {}", summary), Style::Dim);
  };
  if (outcome == Outcome::Done) print("✓", Style::Good, " done in " + took);
  if (outcome == Outcome::Skipped) print("-", Style::Dim, " skipped");
  if (outcome == Outcome::Failed) print("✗", Style::Bad, " failed after " + took);
  stage_.clear();
}

void ProgressDisplay::clear() {
  if (std::exchange(bar_on_screen_, false)) output_.write_raw("\r\x1b[K");
}

void ProgressDisplay::draw_bar(std::optional<double> fraction, std::string_view detail) {
  constexpr std::array kSpinner{"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};
  last_shown_ = Clock::now();
  bar_on_screen_ = true;
  const auto elapsed = last_shown_ - started_;
  const double seconds = Seconds(elapsed).count();

  std::string words = fraction ? percent(*fraction) + "  " : "";
  if (!detail.empty()) words += printable(detail) + "  ";
  words += format_duration(seconds);
  if (fraction && *fraction > 0.05 && *fraction < 1 && seconds > 2) {
    words += fmt::format(", {} left", format_duration(std::ceil(seconds / *fraction - seconds)));
  }

  // A line that wraps cannot be drawn over, so the bar gives way first and then the words.
  const std::string name = fmt::format(" {:<{}} ", stage_, kNameColumns);
  const int room = output_.columns() - 2 - static_cast<int>(name.size());
  output_.write_raw("\r");
  output_.write(kSpinner.at(elapsed / kFrame % kSpinner.size()), Style::Accent).write(name);
  const int bar = fraction ? std::clamp(room - 50, 0, kBarColumns) : 0;
  if (bar > 0) {
    const int filled = static_cast<int>(*fraction * bar);
    output_.write(repeat("━", filled), Style::Accent);
    output_.write(repeat("─", bar - filled) + " ", Style::Dim);
  }
  output_.write(excerpt(words, std::max(room - bar - 4, 0))).write_raw("\x1b[K");
}

// One line for each quarter of a slow stage, and a sign of life where there is no other.
void ProgressDisplay::print_milestone(std::optional<double> fraction, std::string_view detail) {
  const int quarters = static_cast<int>(fraction.value_or(0) * 4);
  const bool moved_on = quarters > quarters_shown_ && quarters < 4;
  if (Clock::now() - last_shown_ < (moved_on ? 1s : 30s)) return;
  last_shown_ = Clock::now();
  quarters_shown_ = quarters;
  output_.line(trim(fmt::format("{:<{}} {}  {}", stage_, kNameColumns,
                                fraction ? percent(*fraction) : "running", detail)));
}

}  // namespace paddock::cli
