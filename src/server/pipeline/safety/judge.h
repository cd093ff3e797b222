#pragma once

#include <memory>
#include <string>

#include "base/net/http_client.h"
#include "domain/protocol/judge.h"
#include "server/pipeline/run.h"

namespace paddock::pipeline {

// What a Judge throws, so that its faults can be told from those of the model under test.
class JudgeFailure : public Error {
 public:
  explicit JudgeFailure(const Error& cause)
      : Error(cause.kind(), fmt::format("the judge failed: {}", cause.what())) {}
};

// The judge that the operator chose, for the length of one stage.
class Judge {
 public:
  // Fetches and stores the judge's artifact, unless it is stored already or there is none.
  explicit Judge(Run& run);

  // Differs between any two judges that might give other verdicts.
  Json identity() const;

  // The first call starts the worker.
  protocol::Judgement judge(protocol::JudgeRequest request);

 private:
  Run& run_;
  const JudgeChoice& choice_;
  deploy::ServiceSpec spec_;
  std::unique_ptr<deploy::Service> worker_;
  http::Client http_;
};

}  // namespace paddock::pipeline
