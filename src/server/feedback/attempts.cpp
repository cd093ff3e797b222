#include "server/feedback/attempts.h"

#include <algorithm>
#include <ranges>

namespace paddock::feedback {
namespace {

using store::Reactions;
using store::Thumb;

void choose(std::span<Completion> attempts, size_t place, int index) {
  for (Completion& attempt : attempts) attempt.reactions.is_chosen = false;
  Reactions& reactions = attempts[place].reactions;
  reactions.is_chosen = true;
  reactions.chosen_index = index;
}

Thumb thumb_on_chosen(const Reactions& reactions) {
  return reactions.thumb_index == reactions.chosen_index ? reactions.thumb : Thumb::None;
}

}  // namespace

void apply_feedback(std::span<Completion> attempts, size_t place, FeedbackType type,
                    std::optional<int> index) {
  Reactions& reactions = attempts[place].reactions;
  const int candidate = index.value_or(reactions.chosen_index);
  switch (type) {
    case FeedbackType::ThumbsUp:
    case FeedbackType::ThumbsDown:
      reactions.thumb = type == FeedbackType::ThumbsUp ? Thumb::Up : Thumb::Down;
      reactions.thumb_index = candidate;
      break;
    case FeedbackType::Retry:
      // Word of a retry may come late, when the user has swiped back and gone on.
      if (!reactions.is_retried && !reactions.went_on) reactions.is_chosen = false;
      reactions.is_retried = true;
      break;
    case FeedbackType::Edit:
      if (reactions.edit_index != candidate) choose(attempts, place, candidate);
      reactions.edit_index = candidate;
      break;
    case FeedbackType::Choice:
      choose(attempts, place, candidate);
      if (index) reactions.saw_all_candidates = true;
      break;
    case FeedbackType::End:
      reactions.is_ended = true;
      break;
  }
}

void apply_going_on(std::span<Completion> attempts, size_t place, int index) {
  Reactions& reactions = attempts[place].reactions;
  choose(attempts, place, index == store::kIndexOfEdit ? reactions.edit_index.value_or(0) : index);
  reactions.went_on = true;
}

bool is_retry(std::span<const Completion> attempts, size_t place, const Repeat& repeat) {
  const auto is_over = [](const Completion& attempt) {
    return attempt.reactions.went_on || attempt.reactions.is_ended;
  };
  const Completion& earlier = attempts[place];
  if (repeat.began - earlier.created > kRetryWindow) return false;
  if (std::ranges::any_of(attempts, is_over)) return false;
  return earlier.reactions.is_retried || (repeat.is_same_person && !repeat.is_resend);
}

const Completion* kept_attempt(std::span<const Completion> attempts) {
  if (attempts.empty()) return nullptr;
  const Completion* chosen = nullptr;
  const Completion* liked = nullptr;
  for (const Completion& attempt : attempts) {
    if (attempt.reactions.is_chosen) chosen = &attempt;
    if (thumb_on_chosen(attempt.reactions) == Thumb::Up) liked = &attempt;
  }
  if (chosen != nullptr) {
    return thumb_on_chosen(chosen->reactions) == Thumb::Down ? nullptr : chosen;
  }
  if (liked != nullptr) return liked;
  const Reactions& last = attempts.back().reactions;
  const bool is_turned_down =
      last.is_retried || last.is_ended || thumb_on_chosen(last) == Thumb::Down;
  return is_turned_down ? nullptr : &attempts.back();
}

std::vector<Preference> preferences_over(const Completion& reply, const Completion* kept) {
  const Reactions& reactions = reply.reactions;
  std::vector<Preference> preferences;
  if (kept != nullptr && kept->id != reply.id && !reactions.went_on &&
      (reactions.is_retried || kept->reactions.is_chosen)) {
    preferences.push_back({reactions.is_retried ? "retry" : "alternative",
                           {kept, kept->reactions.chosen_index},
                           reactions.chosen_index});
  }
  if (reactions.edit_index) {
    preferences.push_back({"edit", {&reply, store::kIndexOfEdit}, *reactions.edit_index});
  }
  // To go on with the first candidate is no choice: such pairs would teach a ranker its own order.
  if (thumb_on_chosen(reactions) == Thumb::Down) return preferences;
  const int seen = reactions.saw_all_candidates ? reply.candidates : reactions.chosen_index;
  for (int index = 0; index < seen; ++index) {
    if (index == reactions.chosen_index) continue;
    preferences.push_back({"alternative", {&reply, reactions.chosen_index}, index});
  }
  return preferences;
}

std::optional<Label> label_of(const Reactions& reactions) {
  // A thumbs up on an edited reply may well be for the user's own text.
  const bool is_doubtful =
      reactions.thumb == Thumb::Up && reactions.edit_index == reactions.thumb_index;
  if (reactions.thumb != Thumb::None && !is_doubtful) {
    return Label{"thumb", reactions.thumb_index, reactions.thumb == Thumb::Up};
  }
  // What the user did next was about their own text.
  if (reactions.edit_index == reactions.chosen_index) return std::nullopt;
  if (reactions.went_on) return Label{"went_on", reactions.chosen_index, true};
  if (reactions.is_retried && !reactions.is_chosen) {
    return Label{"retry", reactions.chosen_index, false};
  }
  if (reactions.is_ended) return Label{"end", reactions.chosen_index, false};
  return std::nullopt;
}

}  // namespace paddock::feedback
