#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "cli/flags/weights_flag.h"
#include "cli/views/table.h"

namespace paddock::cli {
namespace {

struct ExperimentFlags {
  std::string name;
  std::vector<std::string> arms;
  std::string metric = "thumbs";
  std::optional<std::string> aggregate;
  std::optional<std::string> goal;
  std::optional<std::string> weights;
  std::optional<int> max_users;
  std::optional<double> max_days;
  std::optional<double> max_wait_seconds;
  bool keep_running = false;

  std::string path() const { return "/experiments/" + path_segment(name); }
};

std::string figure(const Json& arm, std::string_view path, fmt::format_string<double> format,
                   double scale = 1) {
  const std::optional<double> number = number_at(arm, path);
  return number ? fmt::format(format, *number * scale) : "";
}

void print_metric(Output& out, const Json& metric) {
  out.line().write(text_at(metric, "metric"), Style::Bold);
  out.line(fmt::format(" ({} per user; {} is better)", text_at(metric, "aggregate"),
                       text_at(metric, "goal")));
  Table table({"ARM", "SUBMISSION", "SHARE", "USERS", "FAILED", "MEASURED", "MEAN", "EFFECT",
               "RELATIVE", "95% INTERVAL"});
  for (const Json& arm : json_at(metric, "arms")) {
    const std::string interval =
        figure(arm, "effect.lo95", "{:+.3g} to ") + figure(arm, "effect.hi95", "{:+.3g}");
    table.add({{text_at(arm, "label")},
               {text_at(arm, "submission_id")},
               {figure(arm, "share", "{:.3g}%", 100)},
               {text_at(arm, "users")},
               {text_at(arm, "failed")},
               {text_at(arm, "measured")},
               {figure(arm, "mean", "{:.4g}")},
               {figure(arm, "effect.difference", "{:+.3g}")},
               {figure(arm, "effect.relative", "{:+.1f}%", 100)},
               {interval + text_at(arm, "not_measured")}});
  }
  table.print(out);
}

void print_failures(Output& out, const Json& experiment) {
  for (const Json& arm : json_at(experiment, "arms")) {
    if (number_at(arm, "failed").value_or(0) == 0) continue;
    out.line(fmt::format("{} left {} users with an error, {} with a blank reply and {} with a slow "
                         "one; their value is {}{}",
                         text_at(arm, "label"), text_at(arm, "failures.error"),
                         text_at(arm, "failures.blank"), text_at(arm, "failures.slow"),
                         figure(arm, "failed_value", "{:.4g}"),
                         figure(arm, "mean_answered", ", and the others' mean is {:.4g}")),
             Style::Warning);
  }
}

std::string status_text(const Json& experiment) {
  if (json_at(experiment, "paused") == Json(true)) return "paused";
  const std::string position = text_at(experiment, "queue_position");
  return text_at(experiment, "status") + (position.empty() ? "" : " #" + position);
}

void print_experiment(Console& console, const Json& experiment) {
  if (console.json) return console.print_json(experiment);
  const std::string reason = text_at(experiment, "end_reason");
  console.out.write(text_at(experiment, "experiment_id"), Style::Bold);
  console.out.line(" is " + status_text(experiment) + (reason.empty() ? "" : ": " + reason));
  const std::string verdict = text_at(experiment, "verdict");
  console.out.line(text_at(experiment, "summary"), verdict == "winner"         ? Style::Good
                                                   : verdict == "broken_split" ? Style::Bad
                                                                               : Style::Plain);
  print_metric(console.out, experiment);
  print_failures(console.out, experiment);
  for (const Json& other : json_at(experiment, "other_metrics")) print_metric(console.out, other);
}

void list_experiments(Console& console) {
  const Json listing = ApiClient().get("/experiments");
  if (console.json) return console.print_json(listing);
  std::vector<Json> experiments;
  for (const Json& experiment : listing) experiments.push_back(experiment);
  std::ranges::stable_sort(experiments, {}, [](const Json& experiment) {
    return std::pair(text_at(experiment, "created_at"), number_at(experiment, "queue_position"));
  });
  Table table({"ID", "STATUS", "METRIC", "USERS", "VERDICT", "WINNER", "CREATED"});
  for (const Json& experiment : experiments) {
    table.add({{text_at(experiment, "experiment_id")},
               {status_text(experiment)},
               {text_at(experiment, "metric")},
               {text_at(experiment, "users")},
               {text_at(experiment, "verdict")},
               {text_at(experiment, "winner")},
               {text_at(experiment, "created_at")}});
  }
  table.print(console.out);
}

void create_experiment(Console& console, const ExperimentFlags& options) {
  const ApiClient api;
  Json body{{"name", options.name},
            {"metric", options.metric},
            {"stop_on_verdict", !options.keep_running}};
  const Json aliases = api.get("/aliases");
  for (const std::string& arm : options.arms) {
    body["arms"].push_back(aliases.contains(arm) ? arm : api.find_id(arm));
  }
  if (options.aggregate) body["aggregate"] = *options.aggregate;
  if (options.goal) body["goal"] = *options.goal;
  if (options.weights) body["weights"] = read_weights(*options.weights);
  if (options.max_users) body["max_users"] = *options.max_users;
  if (options.max_days) body["max_days"] = *options.max_days;
  if (options.max_wait_seconds) body["max_wait_seconds"] = *options.max_wait_seconds;
  const Json experiment = api.post("/experiments", body);
  print_experiment(console, experiment);
  if (console.json) return;
  console.err.line(fmt::format(
      "\nSend chats to the model \"{0}\" with a `user`, and events to /experiments/{0}/events.",
      text_at(experiment, "experiment_id")));
}

void show_experiment(Console& console, const ExperimentFlags& options) {
  print_experiment(console, ApiClient().get(options.path()));
}

void stop(Console& console, const ExperimentFlags& options) {
  print_experiment(console, ApiClient().post(options.path() + "/stop"));
}

void remove_experiment(Console& console, const ExperimentFlags& options) {
  const Json removed = ApiClient().remove(options.path());
  if (console.json) return console.print_json(removed);
  console.out.line(options.name + " is removed");
}

std::vector<Argument> create_arguments(ExperimentFlags& options) {
  return {
      {.names = "NAME",
       .target = &options.name,
       .help = "Apps ask for this model",
       .required = true},
      {.names = "ARM",
       .target = &options.arms,
       .help = "Submissions or aliases, the control first",
       .required = true,
       .suggest = submission_ids},
      {.names = "--metric",
       .target = &options.metric,
       .help =
           "The event that decides: thumbs, retry, conversation_length, return_visit or your own",
       .value_name = "EVENT"},
      {.names = "--aggregate",
       .target = &options.aggregate,
       .help = "How a user's events become one value",
       .choices = {"mean", "sum", "any"}},
      {.names = "--goal",
       .target = &options.goal,
       .help = "Which way is better",
       .choices = {"higher", "lower"}},
      {.names = "--weights",
       .target = &options.weights,
       .help = "The arms' shares of the users, such as 90,10",
       .value_name = "X,X"},
      {.names = "--max-users", .target = &options.max_users, .help = "End at this many users"},
      {.names = "--max-days",
       .target = &options.max_days,
       .help = "End after this long (default 14)"},
      {.names = "--max-wait-seconds",
       .target = &options.max_wait_seconds,
       .help = "A user who waits longer for text counts as failed (default 30)"},
      {.names = "--keep-running",
       .target = &options.keep_running,
       .help = "Go on after a verdict"}};
}

}  // namespace

Command experiment_command() {
  auto options = std::make_shared<ExperimentFlags>();
  const auto with_options = [options](void (*action)(Console&, const ExperimentFlags&)) {
    return [options, action](Console& console) { action(console, *options); };
  };
  const Argument id{
      .names = "ID", .target = &options->name, .help = "The experiment", .required = true};
  const std::string example = "experiment create warmer production ID --metric thumbs";
  return {.name = "experiment",
          .summary = "Run A/B tests on an app's users",
          .examples = {example, "experiment show warmer"},
          .run = list_experiments,
          .subcommands = {{.name = "list",
                           .summary = "List the experiments",
                           .examples = {"experiment list --json"},
                           .run = list_experiments},
                          {.name = "create",
                           .summary = "Queue an experiment",
                           .examples = {example},
                           .arguments = create_arguments(*options),
                           .run = with_options(create_experiment)},
                          {.name = "show",
                           .summary = "Show its verdict and effects",
                           .examples = {"experiment show warmer"},
                           .arguments = {id},
                           .run = with_options(show_experiment)},
                          {.name = "stop",
                           .summary = "End it, or take it off the queue",
                           .examples = {"experiment stop warmer"},
                           .arguments = {id},
                           .run = with_options(stop)},
                          {.name = "remove",
                           .summary = "Remove one that has ended, with its users and events",
                           .examples = {"experiment remove warmer"},
                           .arguments = {id},
                           .run = with_options(remove_experiment)}}};
}

}  // namespace paddock::cli
