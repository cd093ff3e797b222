#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/os/process.h"

namespace paddock::vllm {

// Learns from vLLM's log what its API does not tell: where it runs, and why it ended.
class LogReader {
 public:
  // Returns whether the line may tell of a failure.
  bool read(std::string_view line);

  // Such as "cuda" or "cpu". Empty until it has said so.
  const std::string& device() const { return device_; }

  // For errors that it has lived through.
  void forget_errors();

  // The cause of its end. A model or an argument that it refuses while loading is Invalid.
  Error explain(const ExitStatus& status, bool was_loading) const;

 private:
  std::string device_;
  std::string exception_;  // the last that is a cause, and not the news of one in another process
  std::string lost_process_;
  std::string last_line_;
  bool has_lost_engine_ = false;
  bool awaits_detail_ = false;  // pydantic says on the next line what is wrong
};

}  // namespace paddock::vllm
