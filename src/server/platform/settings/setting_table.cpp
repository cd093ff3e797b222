#include "server/platform/settings/setting_table.h"

#include <algorithm>
#include <cctype>

#include "base/net/url.h"
#include "base/strings.h"
#include "server/platform/settings/setting_values.h"

namespace paddock::platform {
namespace {

using namespace setting_values;

submission::Reward reward(Value value) {
  if (text(value) == "default") expected("builtin, logprob or a model", value);
  std::error_code unreadable;
  const Path folder = value.folder / text(value);
  const bool is_name = text(value) == "logprob" || text(value) == protocol::kBuiltinRanker;
  const bool is_folder = !is_name && std::filesystem::is_directory(folder, unreadable);
  return submission::parse_reward(is_folder ? folder.string() : text(value));
}

std::vector<Setting> server_settings() {
  using log::Level;
  return {
      {"host", "HOST", "The address to listen on (127.0.0.1)",
       [](Settings& to, Value value) { to.host = text(value); }},
      {"port", "PORT", "The port; 0 takes any free one (8470)",
       [](Settings& to, Value value) { to.port = whole(value, 0, 65535); }},
      {"tls_certificate", "FILE", "A PEM certificate chain, to serve HTTPS",
       [](Settings& to, Value value) { to.tls_certificate = value.folder / text(value); }},
      {"tls_key", "FILE", "Its private key",
       [](Settings& to, Value value) { to.tls_key = value.folder / text(value); }},
      {"max_body_size", "SIZE", "The longest request body (8MiB)",
       [](Settings& to, Value value) { to.max_body_size = size(value); }},
      {"request_memory", "SIZE", "Memory for all requests under way (300MiB)",
       [](Settings& to, Value value) { to.request_memory = size(value); }},
      {"max_upload_size", "SIZE", "The largest uploaded model (500GB)",
       [](Settings& to, Value value) { to.uploads.max_size = size(value); }},
      {"request_timeout", "TIME", "How long a request may take to arrive, or a reply stall (10s)",
       [](Settings& to, Value value) { to.request_timeout = duration(value); }},
      {"drain_timeout", "TIME", "How long requests may go on after SIGTERM (30s)",
       [](Settings& to, Value value) { to.drain_timeout = duration(value); }},
      {"log_level", "debug|info|warning|error", "The least that is logged (info)",
       [](Settings& to, Value value) {
         to.log_level = one_of<Level>(value, {{"debug", Level::Debug},
                                              {"info", Level::Info},
                                              {"warning", Level::Warning},
                                              {"error", Level::Error}});
       }},
      {"log_format", "text|json", "How log lines are written (text)",
       [](Settings& to, Value value) {
         to.log_format =
             one_of<log::Format>(value, {{"text", log::Format::Text}, {"json", log::Format::Json}});
       }},
  };
}

std::vector<Setting> model_settings() {
  return {
      {"reward_model", "MODEL", "What a submission's `default` means (builtin)",
       [](Settings& to, Value value) { to.pipeline.reward_model = reward(value); }},
      {"max_jobs", "N", "Submissions in the pipeline at once (1)",
       [](Settings& to, Value value) { to.max_jobs = whole(value, 1, 256); }},
      {"max_kl", "NATS", "The quantization loss past which a submission fails (0.5)",
       [](Settings& to, Value value) {
         to.pipeline.max_kl = amount(value, {{"", 1}}, 1e9, "a number above 0");
       }},
      {"calibrate", "BOOL", "Weigh quantization by activations (true)",
       [](Settings& to, Value value) { to.pipeline.calibrate = yes_or_no(value); }},
      {"stall_timeout", "TIME", "How long a stage may make no progress (15m)",
       [](Settings& to, Value value) { to.pipeline.stall_timeout = duration(value); }},
      {"stage_timeout", "TIME", "How long a stage may work, waiting aside (4h)",
       [](Settings& to, Value value) { to.stage_timeout = duration(value); }},
      {"job_lease", "TIME", "How soon a dead server's jobs are taken over (12s)",
       [](Settings& to, Value value) { to.job_lease = duration(value); }},
      {"source_budget", "SIZE", "Downloaded source weights to keep (100GB)",
       [](Settings& to, Value value) { to.source_budget = size(value); }},
      {"keep_source", "BOOL", "Copy source weights to the artifact store too (false)",
       [](Settings& to, Value value) { to.pipeline.keep_source = yes_or_no(value); }},
      {"memory_budget", "SIZE", "For all workers together (most of the machine's)",
       [](Settings& to, Value value) { to.gateway.memory_budget = size(value); }},
      {"gpu_memory_budget", "SIZE", "For all workers on one GPU (95% of its memory)",
       [](Settings& to, Value value) { to.gateway.gpus.memory_budget = size(value); }},
      {"tensor_parallel", "N", "GPUs that share each model under vLLM (the fewest that hold it)",
       [](Settings& to, Value value) { to.gateway.gpus.tensor_parallel = whole(value, 1, 64); }},
      {"idle_timeout", "TIME", "How long an unused worker stays (10m)",
       [](Settings& to, Value value) { to.gateway.idle_timeout = duration(value); }},
      {"room_timeout", "TIME", "How long a request waits for busy models to make room (2m)",
       [](Settings& to, Value value) { to.gateway.room_timeout = duration(value); }},
      {"max_replicas", "N", "Workers for one model (1)",
       [](Settings& to, Value value) { to.gateway.max_replicas = whole(value, 1, 256); }},
      {"engine", "auto|native|llama.cpp|vllm", "What runs a submission that names none (auto)",
       [](Settings& to, Value value) {
         using enum protocol::Engine;
         to.engines.engine = one_of<protocol::Engine>(
             value, {{"auto", Auto}, {"native", Native}, {"llama.cpp", LlamaCpp}, {"vllm", Vllm}});
       }},
      {"vllm_command", "PATH", "The program that is vLLM (vllm, in PATH)",
       [](Settings& to, Value value) {
         const std::string& name = text(value);
         to.engines.vllm_command = name.contains('/') ? (value.folder / name).string() : name;
       }},
      {"vllm_args", "ARG,...", "More arguments for `vllm serve` of a chat model",
       [](Settings& to, Value value) { to.engines.vllm_args = value.items; }, true},
      {"device", "LIST", "GPUs such as CUDA0,CUDA1, or cpu (every GPU)",
       [](Settings& to, Value value) { to.engines.device = text(value); }},
      {"gpu_layers", "N", "Layers of each model to keep on the GPU (all)",
       [](Settings& to, Value value) { to.engines.gpu_layers = whole(value, 0); }},
      {"worker_threads", "N", "Threads of each worker (the usable CPUs)",
       [](Settings& to, Value value) { to.gateway.worker.threads = whole(value, 1, 1024); }},
      {"worker_kv_memory", "SIZE", "Each worker's KV cache (by the model)",
       [](Settings& to, Value value) {
         to.gateway.worker.kv_memory_mb = static_cast<int>((size(value) + 999'999) / 1'000'000);
       }},
      {"worker_queue", "N", "Requests that may wait at each worker",
       [](Settings& to, Value value) { to.gateway.worker.queue = whole(value, 1); }},
  };
}

std::vector<Setting> access_settings() {
  return {
      {"developer_quota", "N", "Live submissions of a developer whose key sets none (10)",
       [](Settings& to, Value value) { to.access.developer_quota = whole(value, 0); }},
      {"upload_quota", "SIZE", "The most that one developer's uploads may take together (500GB)",
       [](Settings& to, Value value) { to.uploads.quota = size(value); }},
      {"rate_limit", "N", "Requests a minute of a key that sets none; 0 is no limit (0)",
       [](Settings& to, Value value) { to.access.rate_limit = whole(value, 0); }},
      {"allowed_folders", "DIR,...", "Folders on the server that developers may submit from",
       [](Settings& to, Value value) {
         to.access.allowed_folders.clear();
         for (const std::string& item : value.items) {
           if (item.empty()) fail(ErrorKind::Invalid, "has an empty entry");
           to.access.allowed_folders.push_back(value.folder / item);
         }
       },
       true},
      {"allowed_repos", "ORG/NAME,...", "Repositories that developers may read with HF_TOKEN",
       [](Settings& to, Value value) {
         for (const std::string& item : value.items) hub::check_repo_pattern(item);
         to.pipeline.allowed_repos = value.items;
       },
       true},
      {"allowed_endpoints", "URL,...", "Endpoints that developers may submit",
       [](Settings& to, Value value) {
         for (const std::string& item : value.items) parse_url(item);
         to.access.allowed_endpoints = value.items;
       },
       true},
      {"allowed_key_variables", "NAME,...", "Variables that developers may name in api_key_env",
       [](Settings& to, Value value) { to.access.allowed_key_variables = value.items; }, true},
  };
}

}  // namespace

std::string Setting::flag() const { return "--" + replace_all(name, "_", "-"); }

std::string Setting::variable() const {
  std::string capitals(name);
  std::ranges::transform(capitals, capitals.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  return "PADDOCK_" + capitals;
}

std::span<const Setting> setting_table() {
  static const std::vector<Setting> table = [] {
    std::vector<Setting> all = server_settings();
    all.append_range(storage_settings());
    all.append_range(model_settings());
    all.append_range(cluster_settings());
    all.append_range(measuring_settings());
    all.append_range(arena_settings());
    all.append_range(access_settings());
    return all;
  }();
  return table;
}

}  // namespace paddock::platform
