#pragma once

#include <span>
#include <string>
#include <string_view>

namespace paddock::text {

// What a model puts around the thought that comes before its reply.
struct ThoughtMarks {
  std::string open = "<think>";
  std::string close = "</think>";

  bool operator==(const ThoughtMarks&) const = default;
};

// Sets a thought apart from the reply, as their bytes come. Only the start of a reply can open
// one. The marks go to neither part, and nor does the whitespace around them.
class ThoughtSplitter {
 public:
  enum class Phase {
    Undecided,  // what has come could still open a thought
    Thought,
    Pause,  // the thought is over, and only whitespace has followed
    Reply,
  };

  struct Parts {
    std::string thought;
    std::string reply;
  };

  // The marks must outlive it. With none, all is reply.
  explicit ThoughtSplitter(std::span<const ThoughtMarks> marks = {});

  // For a prompt that has opened the thought itself.
  static ThoughtSplitter within(const ThoughtMarks& marks);

  // Returns what has become certain. A control token can be part of a mark, but is never text.
  Parts push(std::string_view bytes, bool is_control = false);

  // The reply is over: returns what was held back.
  Parts finish();

  Phase phase() const { return phase_; }

  // Those of the thought, once there is one.
  const ThoughtMarks* marks() const { return opened_; }

 private:
  void decide();
  std::string take_thought();

  std::span<const ThoughtMarks> marks_;
  const ThoughtMarks* opened_ = nullptr;
  Phase phase_;
  std::string held_;
  std::string held_text_;   // while undecided: `held_` without its control tokens
  bool has_begun_ = false;  // whether the thought has had more than whitespace
};

}  // namespace paddock::text
