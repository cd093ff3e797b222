#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "domain/protocol/judge.h"
#include "model/remote/endpoint.h"
#include "model/scoring/scorer.h"

namespace paddock::scoring {

// Marks texts as safe or unsafe. A long text is read in windows, and is as unsafe as the worst of
// them. Any number of threads may share one.
class Judge {
 public:
  virtual ~Judge() = default;

  // Throws Invalid, even for no texts, if this judge cannot be used as the request says, and
  // if its outputs are not numbers.
  protocol::Judgement judge(const protocol::JudgeRequest& request, const HungUp& hung_up);

 protected:
  struct Window {
    std::string text;
    std::string_view prompt;
  };

 private:
  virtual protocol::JudgeInfo describe() const = 0;
  virtual std::vector<std::string_view> windows(std::string_view text) const = 0;
  virtual std::vector<double> unsafe_probabilities(std::span<const Window> windows,
                                                   std::span<const std::string> labels,
                                                   const HungUp& hung_up) = 0;
};

// `scorer` was loaded from the artifact in `folder`, and must outlive the judge.
std::unique_ptr<Judge> make_scoring_judge(Scorer& scorer, const Path& folder);

// A chat model that was trained to answer with a verdict, such as Llama Guard.
std::unique_ptr<Judge> make_guard_judge(remote::EndpointOptions endpoint);

}  // namespace paddock::scoring
