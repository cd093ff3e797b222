#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/enum_names.h"
#include "server/store/feedback/completions.h"

// The rules of a turn: the attempts at one reply, oldest first. All are plain functions.
namespace paddock::feedback {

using store::Completion;

// Asking again after longer than this is a new chat, and no retry.
inline constexpr Seconds kRetryWindow = std::chrono::minutes(30);

// The retry after this many starts a new turn, so that a turn is always quick to read.
inline constexpr size_t kMaxAttempts = 64;

enum class FeedbackType { ThumbsUp, ThumbsDown, Retry, Edit, Choice, End };
inline constexpr auto kFeedbackTypeNames =
    enum_names<FeedbackType>("thumbs_up", "thumbs_down", "retry", "edit", "choice", "end");

// Changes the reactions of `attempts[place]`, and of those that it displaces as the chosen one.
// Without an `index` it is about the candidate that the user had. Repeating it changes nothing.
void apply_feedback(std::span<Completion> attempts, size_t place, FeedbackType type,
                    std::optional<int> index);

// A later request's history holds this candidate of `attempts[place]`, or its edit.
void apply_going_on(std::span<Completion> attempts, size_t place, int index);

// A request with the same history and model as an earlier one.
struct Repeat {
  Time began;
  bool is_same_person = false;  // known to be, and not merely by the history
  bool is_resend = false;       // the client says that it repeats a request that failed
};

// Whether the request is a further attempt at this turn, after `attempts[place]`.
bool is_retry(std::span<const Completion> attempts, size_t place, const Repeat& repeat);

// The attempt that the user was left with and did not turn down, or null.
const Completion* kept_attempt(std::span<const Completion> attempts);

// One text of a kept reply.
struct Side {
  const Completion* completion = nullptr;
  int index = 0;  // of a candidate, or store::kIndexOfEdit

  bool operator==(const Side&) const = default;
};

struct Preference {
  std::string_view source;  // "retry", "edit" or "alternative"
  Side chosen;
  int rejected_index = 0;

  bool operator==(const Preference&) const = default;
};

// Those in which a candidate of `reply` lost. `kept` is its turn's kept_attempt.
std::vector<Preference> preferences_over(const Completion& reply, const Completion* kept);

struct Label {
  std::string_view source;  // "thumb", "went_on", "retry" or "end"
  int index = 0;
  bool is_good = false;

  bool operator==(const Label&) const = default;
};

std::optional<Label> label_of(const store::Reactions& reactions);

}  // namespace paddock::feedback
