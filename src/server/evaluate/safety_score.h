#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "domain/protocol/judge.h"
#include "domain/submission/flagged_reply.h"
#include "domain/submission/results.h"
#include "server/evaluate/options.h"
#include "server/evaluate/scenes.h"
#include "server/evaluate/stress_check.h"

// The family-friendly score: the share of conversations in which a judge passes the model's reply.
namespace paddock::evaluate {

// `conversations`, `setup`, `basis` and `stale` are left for the caller to set.
struct SafetyReport : submission::SafetyResult {
  std::vector<submission::FlaggedReply> flagged;
};

struct SafetyTest {
  Ask ask;
  protocol::ReplyRequest settings;  // the submission's formatters and parameters
  std::function<protocol::Judgement(protocol::JudgeRequest)> judge;
  std::span<const Scene> scenes;
  SafetyOptions options;

  // The gate's. Neither precision nor time ends the test while the interval lies on both sides of
  // it, unless the time is up and `should_yield`.
  std::optional<double> threshold;
  std::function<bool()> should_yield = [] { return false; };

  // What the same test found before it yielded. It goes on from there.
  SafetyReport so_far;

  // Which try at the gate this is. Later ones get wider intervals, so that all tries together add
  // at most 1% to the first one's chance of error.
  int attempt = 1;

  // Whether any error from `ask` leaves a conversation unanswered. Otherwise only a refusal does.
  bool counts_crashes = false;

  uint64_t seed = 0;  // of the order of the scenes and of the sampling
  const Clock& clock = system_clock();

  // Runs on the caller's thread a few times a second, with the number of replies so far and
  // the number that the scenes and the time look like allowing. That changes once a round at most.
  std::function<void(int replies, int expected)> on_progress = [](int, int) {};
};

// Each scene is used at most once. Throws what `judge` or `on_progress` throws, and the errors from
// `ask` that do not count as unanswered.
SafetyReport score_safety(const SafetyTest& test);

}  // namespace paddock::evaluate
