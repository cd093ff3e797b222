#include <nlohmann/json.hpp>

#include <algorithm>
#include <memory>
#include <set>

#include "base/json/json_values.h"
#include "base/net/http_client.h"
#include "base/net/url.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "cli/commands.h"
#include "cli/views/latency_table.h"
#include "cli/views/progress_display.h"
#include "domain/facts/facts.h"
#include "domain/protocol/openai/openai_remote.h"
#include "server/evaluate/profile_report.h"
#include "server/evaluate/remote_server.h"

namespace paddock::cli {
namespace {

struct ProfileFlags {
  evaluate::RemoteOptions remote;
  evaluate::ProfileOptions profile;
  std::string api;
  std::string key_variable;
  std::string hardware;
  std::vector<std::string> batches;
  std::vector<std::string> targets;
  std::optional<std::string> auto_batch;  // empty where the flag has no value
  double budget = profile.budget.count();
};

// Collects the faults of all arguments.
class Checker {
 public:
  void within(std::string_view flag, std::optional<double> value, int min, int max) {
    if (!value || (*value >= min && *value <= max)) return;
    problems_.add(flag, fmt::format("must be from {} to {}, not {}", min, max, *value));
  }

  double seconds(std::string_view flag, std::string_view text) {
    const double value = parse_real(trim(text)).value_or(0);
    if (value <= 0 || value > kMaxLength) {
      problems_.add(flag, fmt::format("expected seconds above 0 and up to {}, got '{}'", kMaxLength,
                                      excerpt(text)));
    }
    return value;
  }

  int clients(std::string_view flag, std::string_view text) {
    const std::optional<int64_t> value = parse_integer(trim(text));
    if (!value)
      problems_.add(flag, fmt::format("expected a whole number, got '{}'", excerpt(text)));
    within(flag, value, 1, evaluate::kMaxClients);
    return static_cast<int>(value.value_or(0));
  }

  void raise() const { problems_.raise("arguments"); }

 private:
  static constexpr double kMaxLength = 86400;
  Problems problems_;
};

// A list may come as several flags, with commas, or both. The result is sorted, without repeats.
template <typename Read>
auto read_list(const std::vector<std::string>& given, Read read) {
  std::set<decltype(read(""))> values;
  for (const std::string& list : given) {
    for (const std::string_view item : split(list, ',')) values.insert(read(item));
  }
  return std::vector(values.begin(), values.end());
}

evaluate::ProfileOptions checked_profile(const ProfileFlags& options) {
  evaluate::ProfileOptions profile = options.profile;
  Checker check;
  check.within("--input-tokens", options.remote.input_tokens, 1, chat::kMaxTokens - 1);
  check.within("--output-tokens", options.remote.output_tokens, 1, chat::kMaxTokens - 1);
  check.within("--best-of", options.remote.best_of, 1, chat::kMaxCandidates);
  check.within("--samples", profile.samples, 1, 1'000'000);
  check.within("--max-batch", profile.max_batch, 1, evaluate::kMaxClients);
  check.within("--hourly-price", profile.hourly_price, 0, 1'000'000'000);
  profile.budget = Seconds(check.seconds("--budget", fmt::format("{}", options.budget)));
  profile.levels = read_list(
      options.batches, [&](std::string_view item) { return check.clients("--batches", item); });
  if (!options.targets.empty()) {
    profile.targets = read_list(
        options.targets, [&](std::string_view item) { return check.seconds("--target", item); });
  }
  if (const auto& cutoff = options.auto_batch) {
    profile.cutoff =
        cutoff->empty() ? profile.targets.back() : check.seconds("--auto-batch", *cutoff);
  }
  check.raise();
  return profile;
}

// Paddock's server and its worker both name the variable when they refuse a caller without a key.
bool asks_for_paddock_key(const std::string& url) {
  const http::Response refusal = http::Client().send({.url = protocol::route_url(url, "models")});
  return refusal.status == 401 && refusal.body.contains("PADDOCK_KEY");
}

// PADDOCK_KEY may be an admin's, so another program on this machine must not be handed it.
std::string key_for(const ProfileFlags& options) {
  if (!options.key_variable.empty()) {
    if (const auto key = environment_variable(options.key_variable.c_str())) {
      return std::string(trim(*key));
    }
    fail(ErrorKind::Invalid, "--api-key-env takes the name of a variable that is set");
  }
  const std::optional<std::string> own_key = environment_variable("PADDOCK_KEY");
  if (!own_key) return "";
  const Url url = parse_url(options.remote.url);
  const std::optional<std::string> own_server = environment_variable("PADDOCK_URL");
  const bool is_ours = own_server ? url.same_origin(parse_url(*own_server))
                                  : url.is_loopback() && asks_for_paddock_key(options.remote.url);
  return is_ours ? std::string(trim(*own_key)) : "";
}

evaluate::RemoteOptions remote_of(const ProfileFlags& options) {
  evaluate::RemoteOptions remote = options.remote;
  remote.key = key_for(options);
  if (options.api == "chat") remote.api = protocol::OpenAiApi::Chat;
  if (options.api == "completions") remote.api = protocol::OpenAiApi::Completions;
  return remote;
}

// The profile, and what it was a profile of.
Json report_json(const submission::ProfileResult& result, const evaluate::RemoteServer& server,
                 const ProfileFlags& options) {
  Json report = to_json(result);
  report["url"] = displayable_url(options.remote.url);
  report["model"] = text_or_null(server.model());
  report["route"] = server.route();
  report["candidates_by"] = server.candidates_by();
  report["hardware"] = text_or_null(options.hardware);
  if (options.hardware.empty()) {
    report["not_measured"]["hardware"] = "a server does not say; name it with --hardware";
  }
  return report;
}

void run(Console& console, const ProfileFlags& options) {
  const evaluate::ProfileOptions plan = checked_profile(options);
  const evaluate::RemoteOptions remote = remote_of(options);
  ProgressDisplay display(console.err);
  display.update("probe", std::nullopt);
  const evaluate::RemoteServer server(remote);
  const auto load =
      evaluate::make_threaded_load(std::bind_front(&evaluate::RemoteServer::send, &server));
  const evaluate::Profile profile = run_profile(*load, plan, [&](const auto& progress) {
    display.update(fmt::format("batch {}", progress.clients), std::nullopt,
                   fmt::format("{} requests so far", progress.requests));
  });

  display.finish();

  submission::ProfileResult result = report_of(profile, server.workload(), plan);
  result.warnings.append_range(server.warnings());
  for (const std::string& warning : result.warnings) console.warn(warning);
  if (console.json) return console.print_json(report_json(result, server, options));
  console.out.line(latency_table(result)).line();
  console.out.line(facts::describe_throughput(result));
  if (!options.hardware.empty()) console.out.line("on " + options.hardware);
}

}  // namespace

Command profile_command() {
  auto options = std::make_shared<ProfileFlags>();
  evaluate::RemoteOptions& remote = options->remote;
  evaluate::ProfileOptions& profile = options->profile;
  return {
      .name = "profile",
      .summary = "Measure the latency and throughput of an OpenAI-compatible server",
      .examples = {"profile --url http://localhost:8000/v1 --hourly-price 1.20",
                   "profile --url http://localhost:8000/v1 --batches 1,5,10,15 --auto-batch 5 "
                   "--samples 200"},
      .arguments =
          {
              {"--url", &remote.url, "The server", "URL", true},
              {"--model", &remote.model, "Its name for the model, if it serves several", "NAME"},
              {"--api-key-env", &options->key_variable, "The variable that holds its key", "NAME"},
              {.names = "--api",
               .target = &options->api,
               .help = "The route to use (default chat, else completions)",
               .choices = {"chat", "completions"}},
              {"--input-tokens,--input_tokens", &remote.input_tokens, "The length of each prompt"},
              {"--output-tokens,--output_tokens", &remote.output_tokens,
               "The length of each candidate"},
              {"--best-of,--best_of_n", &remote.best_of,
               "Candidates for each reply (default 8, or 1 if one request cannot give more)"},
              {"--target", &options->targets,
               "Mean latencies at which to find the throughput (default 3.7)", "SECONDS,..."},
              {"--budget", &options->budget, "About how long to take", "SECONDS"},
              {"--samples", &profile.samples, "Requests at each level, however long they take"},
              {"--batches", &options->batches, "Numbers of clients, in place of picking them",
               "N,..."},
              {.names = "--auto-batch,--auto_batch",
               .target = &options->auto_batch,
               .help = "End --batches once the mean latency passes this or the target, and add "
                       "levels near the target",
               .value_name = "[SECONDS]",
               .may_be_bare = true},
              {"--max-batch", &profile.max_batch, "The most clients to pick"},
              {"--hourly-price", &profile.hourly_price,
               "The server's, for the cost of 1,000 replies"},
              {"--hardware", &options->hardware, "What the server runs on, for the report"},
          },
      .run = [options](Console& console) { run(console, *options); },
  };
}

}  // namespace paddock::cli
