#include "model/vllm/server.h"

#include <nlohmann/json.hpp>

#include "base/crypto/hash.h"
#include "base/log.h"
#include "base/strings.h"
#include "domain/protocol/engines/vllm_rules.h"
#include "domain/protocol/errors.h"

namespace paddock::vllm {
namespace {

constexpr std::string_view kSocketFile = "api";
constexpr Seconds kPollInterval{0.2};
constexpr Seconds kGrace{10};  // for it to end, once it has failed or been asked to

// A quarter of its sequences stay free for a tenant that arrives during another's flood.
int shared_capacity(const Launch& launch) { return std::max(max_sequences(launch) * 3 / 4, 1); }

}  // namespace

// Counts one call as under way.
class Server::Activity {
 public:
  explicit Activity(Server& server) : server_(server) {
    const std::scoped_lock lock(server_.mutex_);
    if (server_.calls_++ == 0) server_.silence_.restart();
  }
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;

  ~Activity() {
    const std::scoped_lock lock(server_.mutex_);
    --server_.calls_;
  }

  void note_progress() {
    const std::scoped_lock lock(server_.mutex_);
    server_.silence_.restart();
    // Answers that were on their way still arrive after a fatal error.
    if (server_.since_error_.elapsed() > kGrace) server_.log_.forget_errors();
  }

 private:
  Server& server_;
};

Server::Server(Launch launch)
    : launch_(std::move(launch)),
      key_(random_hex(24)),
      admission_(shared_capacity(launch_)),
      process_(make_command(launch_, sockets_.path() / kSocketFile, key_)),
      log_follower_([this] { follow_log(); }) {}

Server::~Server() {
  if (is_ready_) {
    process_.terminate();
    await_death(kGrace);
  }
  process_.kill();
}

void Server::await_ready() {
  while (!is_healthy()) {
    if (const auto cause = await_death(kPollInterval)) throw Error(*cause);
  }
  const Json models = parse_json(http_.send(request("/v1/models")).body, "vLLM's list of models");
  context_length_ = models.at("data").at(0).at("max_model_len");
  warm_up();

  const std::scoped_lock lock(mutex_);
  if (!launch_.gpus.empty() && log_.device() == "cpu") {
    fail(ErrorKind::Invalid,
         "this vLLM is built for the CPU, and would leave the {} idle; install it for the GPU with "
         "`{}`, or set the device to cpu",
         launch_.gpus.front().name, protocol::kVllmInstallCommand);
  }
  if (launch_.gpus.empty() && log_.device() == "cuda") {
    fail(ErrorKind::Invalid,
         "this vLLM is built for a GPU, and took one that it was not given; leave the device "
         "unset, and check that nvidia-smi runs");
  }
  log_.forget_errors();
  is_ready_ = true;
}

// It compiles parts of its sampler for the first call, and finds only then that it has no kernel
// for some shapes.
void Server::warm_up() {
  const bool classifies = launch_.runner == Launch::Runner::Classify;
  const Json tokens = Json::array({1, 2});
  Json body = classifies
                  ? Json{{"input", tokens}}
                  : Json{{"prompt", tokens}, {"n", 2},        {"max_tokens", 2},
                         {"top_k", 40},      {"logprobs", 0}, {"return_tokens_as_token_ids", true}};
  post({.path = classifies ? "/classify" : "/v1/completions", .shares_cache = false},
       std::move(body), [](std::string_view) { return true; });
}

std::optional<Error> Server::death() const { return await_death(Seconds(0)); }

std::optional<Error> Server::await_death(Seconds timeout) const {
  std::unique_lock lock(mutex_);
  died_.wait_for(lock, timeout, [this] { return death_.has_value(); });
  return death_;
}

// It shows no progress while it reads prompts, which on a CPU can take minutes.
bool Server::is_stuck() const {
  const std::chrono::minutes limit(launch_.gpus.empty() ? 10 : 2);
  const std::scoped_lock lock(mutex_);
  return calls_ > 0 && silence_.elapsed() > limit;
}

void Server::post(const Call& call, Json body,
                  const std::function<bool(std::string_view)>& on_data) {
  const auto ticket = admission_.enter(call.tenant, call.sequences);
  if (!ticket->wait(call.stop)) fail(ErrorKind::Unavailable, "the client hung up");
  if (call.on_admitted) call.on_admitted();

  body["model"] = kModelName;
  body["priority"] = ticket->priority();
  // Even a call that shares nothing needs the cache: through it, its sequences share their prompt.
  body["cache_salt"] =
      call.shares_cache
          ? sha256(dump_json(Json::array({key_, call.tenant.group, call.tenant.member})))
          : random_hex(32);
  http::Request posting = request(call.path);
  posting.method = "POST";
  posting.headers.emplace_back("Content-Type", "application/json");
  posting.body = dump_json(body);
  posting.silence_timeout = {};  // is_stuck judges all calls together
  posting.stop = call.stop;

  Activity activity(*this);
  std::exception_ptr failure;  // of `on_data`, which is not a broken connection
  const auto take = [&](std::string_view bytes) {
    try {
      const bool wants_more = on_data(bytes);
      activity.note_progress();
      return wants_more;
    } catch (const std::exception&) {
      failure = std::current_exception();
      return false;
    }
  };
  http::Response response;
  try {
    response = http_.stream(posting, {.on_data = take});
  } catch (const Error& error) {
    if (call.stop.stop_requested()) throw;
    fail_call(error.what());
  }
  if (failure) std::rethrow_exception(failure);
  if (response.ok()) return;
  const Error refusal = protocol::parse_error(response.status, response.body);
  if (response.status != 400) fail_call(refusal.what());
  fail(ErrorKind::Invalid, "vLLM refuses this request: {}", refusal.what());
}

void Server::fail_call(std::string_view complaint) {
  // After its engine has died, its web server lives on for some seconds.
  if (!is_healthy()) {
    if (const auto cause = await_death(kGrace)) throw Error(*cause);
  }
  fail(ErrorKind::Unavailable, "vLLM failed to answer: {}", complaint);
}

http::Request Server::request(std::string_view path) const {
  return {.url = fmt::format("http://localhost{}", path),
          .headers = {{"Authorization", "Bearer " + key_}},
          .unix_socket = sockets_.path() / kSocketFile};
}

bool Server::is_healthy() const try {
  http::Request probe = request("/health");
  probe.total_timeout = std::chrono::seconds(5);
  return http_.send(probe).ok();
} catch (const Error&) {
  return false;
}

void Server::follow_log() {
  std::optional<ExitStatus> status;
  while (!(status = process_.wait_for(Seconds(0)))) {
    if (const auto line = process_.read_line(kPollInterval)) note(*line);
    if (process_.output_ended()) process_.wait();
  }
  // Its other processes would keep the GPU. The last to go frees their shared memory.
  process_.terminate();
  for (const Stopwatch watch; !process_.output_ended() && watch.elapsed() < kGrace / 5;) {
    if (const auto line = process_.read_line(kPollInterval)) note(*line);
  }
  process_.kill();

  const std::scoped_lock lock(mutex_);
  const Error cause = log_.explain(*status, !is_ready_);
  // Whoever reads the card has no use for the server's paths.
  death_.emplace(cause.kind(),
                 replace_all(cause.what(), absolute(launch_.folder).string(), "MODEL"));
  died_.notify_all();
}

void Server::note(const Process::Line& line) {
  if (!trim(line.text).empty()) log::info("vllm: {}", line.text);
  const std::scoped_lock lock(mutex_);
  if (log_.read(line.text)) since_error_.restart();
}

}  // namespace paddock::vllm
