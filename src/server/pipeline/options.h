#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "domain/protocol/head.h"
#include "domain/submission/spec.h"
#include "server/evaluate/options.h"
#include "server/evaluate/scenes.h"
#include "storage/artifacts/manifest.h"

namespace paddock::pipeline {

// What marks replies for the family-friendly score: the guard, else the model, else our own head.
struct JudgeChoice {
  std::optional<hub::ModelSource> model;
  submission::Endpoint guard;  // without a URL if there is none

  // As in protocol::JudgeRequest.
  std::optional<double> threshold;
  std::vector<std::string> labels;
};

struct Options {
  double max_kl = artifacts::kDefaultMaxKl;  // a greater loss fails the submission
  bool calibrate = true;
  Seconds stall_timeout = std::chrono::minutes(15);  // of a stage, before it counts as hung
  bool is_one_machine = true;  // on a cluster, no stage has to wait for another to end
  bool keep_source = false;    // whether the artifact store also gets the files that were fetched

  // What "default" means.
  submission::Reward reward_model = submission::parse_reward(protocol::kBuiltinRanker);
  std::vector<std::string> allowed_repos;  // for which developers may borrow the server's token

  std::vector<std::string> skip_stages;
  Path safety_conversations;            // empty for the built-in scenes
  std::vector<evaluate::Scene> scenes;  // as that file was when the server started
  JudgeChoice judge;
  evaluate::SafetyOptions safety;
  evaluate::ProfileOptions profile;
};

}  // namespace paddock::pipeline
