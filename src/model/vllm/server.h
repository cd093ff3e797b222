#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "base/json/json.h"
#include "base/net/http_client.h"
#include "model/vllm/admission.h"
#include "model/vllm/launch.h"
#include "model/vllm/log_reader.h"
#include "model/vllm/socket_folder.h"

namespace paddock::vllm {

// One running vLLM. Its processes end with this object, or with our process however that dies.
// Once it is ready, any thread may use it.
class Server {
 public:
  // Starts it and returns at once.
  explicit Server(Launch launch);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Until it has answered a call. Throws the cause if it ends first, and Invalid if it runs
  // elsewhere than planned.
  void await_ready();

  const Launch& launch() const { return launch_; }
  size_t context_length() const { return context_length_; }
  Admission& admission() { return admission_; }

  // Nothing while it runs.
  std::optional<Error> death() const;

  // Whether it has had calls and answered nothing for minutes.
  bool is_stuck() const;

  // Ends it without waiting for it to tidy up.
  void kill() { process_.kill(); }

  struct Call {
    std::string path;
    protocol::Tenant tenant;
    int sequences = 1;
    bool shares_cache = true;  // with the tenant's other calls, and never with another tenant's
    std::stop_token stop;
    std::function<void()> on_admitted;
  };

  // Waits for the tenant's turn, then passes on the answer as it comes; `on_data` returns false to
  // hang up. Throws Invalid for a body that vLLM refuses, and else as `fail_call` does.
  void post(const Call& call, Json body, const std::function<bool(std::string_view)>& on_data);

  // For a call that failed by no fault of the request: throws vLLM's death if that is the cause,
  // and else the complaint, as Unavailable.
  [[noreturn]] void fail_call(std::string_view complaint);

 private:
  class Activity;

  http::Request request(std::string_view path) const;
  void warm_up();
  bool is_healthy() const;
  std::optional<Error> await_death(Seconds timeout) const;
  void follow_log();
  void note(const Process::Line& line);

  const Launch launch_;
  const SocketFolder sockets_;
  const std::string key_;
  const http::Client http_;
  Admission admission_;
  size_t context_length_ = 0;
  Process process_;

  mutable std::mutex mutex_;
  mutable std::condition_variable died_;
  LogReader log_;
  Stopwatch since_error_;
  bool is_ready_ = false;
  std::optional<Error> death_;
  int calls_ = 0;
  Stopwatch silence_;  // since the last byte of an answer, or since it was idle

  std::jthread log_follower_;
};

}  // namespace paddock::vllm
